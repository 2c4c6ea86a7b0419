"""The templates of pages, configs and reports."""

import json
from functools import cache

import jinja2

from curator.store.scale import CANT_ANSWER, spelled
from curator.text import count, percent, printable


def inert(text: str) -> str:
    """Text for a tool's config, where `$name` and `{{name}}` would be run as templates.

    The full-width signs look the same, and `collect` reads them as the plain ones.
    """
    return printable(text).replace("$", "＄").replace("{", "｛")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        # Another package names a template of its own by its path inside campaign.
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("curator.campaign"), jinja2.PackageLoader("curator.campaign", "")]
        ),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"counted": count, "inert": inert, "percent": percent, "spelled": spelled}
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    environment.globals["CANT_ANSWER"] = CANT_ANSWER
    return environment


@cache
def source(name: str) -> str:
    """A file that lies among the templates, as it is."""
    environment = _environment()
    assert environment.loader
    return environment.loader.get_source(environment, name)[0].replace("\r\n", "\n")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)
