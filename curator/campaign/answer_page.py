"""The page on which people answer. It is one design and one file, whether it is exported or served."""

import base64
import hashlib
import json
import math
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from curator.campaign.form import Form
from curator.campaign.renderer import render, source
from curator.store.scale import Scale, spelled

# More choices than this go in a menu.
MAX_BUTTONS = 21
# On a phone.
MOST_IN_A_ROW = 5
MAX_TYPED = 2000

# By tag, the main one first: its `name`, `direction`, texts, `labels` and `words`.
Languages = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class WebPage:
    """`policy` is a content security policy that admits its own script and style, and no other."""

    html: str
    policy: str


@cache
def english_words() -> dict[str, str]:
    return tomllib.loads(source("words.toml"))


def web_page(template: str, styles: Iterable[str], scripts: Iterable[str], **values: Any) -> WebPage:
    style, script = ("\n".join(map(source, names)) for names in (styles, scripts))
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; "
        f"style-src {_hashed(style)}; script-src {_hashed(script)}"
    )
    return WebPage(render(template, style=style, script=script, policy=policy, **values), policy)


def answer_page(
    template: str,
    scripts: Iterable[str],
    form: Form,
    languages: Languages,
    tasks: Sequence[object] = (),
    **data: object,
) -> WebPage:
    """The `scripts` keep the replies, and find `data` in their `page`."""
    scale = form.scale
    shown_scale = {
        "choices": [
            {"value": spelled(value), "label": label, "key": key}
            for (value, label), key in zip(scale.choices, choice_keys(scale), strict=True)
        ],
        "numbered": scale.is_numbered,
        "row": _even_row(len(scale.choices)),
        "low": scale.low,
        "high": scale.high,
        "whole": scale.whole,
    }
    return web_page(
        template,
        ["tasks.css"],
        ["words.js", "tasks.js", *scripts],
        form=form,
        tasks=tasks,
        has_buttons=0 < len(scale.choices) <= MAX_BUTTONS,
        MAX_TYPED=MAX_TYPED,
        **page_texts(languages, scale=shown_scale, **data),
    )


def choice_keys(scale: Scale) -> list[str]:
    """A number is its own key. Only words, and signed codes such as Polis's, go by their place."""
    places = [str(place + 1) for place in range(len(scale.choices))]
    numbers = [value for value in scale.values if not isinstance(value, str)]
    if len(numbers) < len(places):
        return places
    own = [spelled(number) for number in numbers]
    would_mislead = any(place in own and place != key for place, key in zip(places, own, strict=True))
    return own if scale.is_numbered or would_mislead or min(numbers) >= 0 else places


def page_texts(languages: Languages, **more: object) -> dict[str, str]:
    """What a template needs in order to use words.js."""
    main = next(iter(languages))
    page = {"language": main, "languages": languages, "words": english_words(), **more}
    return {"language": main, "page": script_json(page)}


def script_json(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _even_row(choices: int) -> int:
    """How many go in a row, so that seven choices are four and three, not five and two."""
    return math.ceil(choices / max(math.ceil(choices / MOST_IN_A_ROW), 1))
