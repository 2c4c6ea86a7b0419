"""What a round asks: the question and its scale."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import polars as pl

from curator.campaign.people import pseudonym
from curator.campaign.scale import (
    AGREE,
    MAX_CHOICES,
    STARS,
    YES_NO,
    Scale,
    inferred_scale,
    relabelled,
    spelled,
    spelled_scale,
    split_list,
)
from curator.compute.graph.sample import Kind
from curator.store import forms, wordings
from curator.store.database import Connection, now
from curator.text import singular

MAX_PREDICATES = 2000
# Ratings of 1 to 5 may be on a scale of 0 to 5, but hardly on one of 1 to 7.
_LEAST_SPAN = 0.75
# Their 1 to 5 are classes or grades, seldom stars.
LABELLERS = {"workers", "annotators", "labellers", "labelers", "coders", "judges"}


@dataclass(frozen=True)
class FormSettings:
    """What the curator has set. The rest is inferred."""

    question: str | None = None
    scale: str | None = None
    labels: Sequence[str] | None = None

    def over(self, earlier: "FormSettings") -> "FormSettings":
        """These settings, with earlier ones where they say nothing. "auto" goes back to inferring."""
        question = earlier.question if self.question is None else self.question.strip()
        scale = earlier.scale if self.scale is None else self.scale.strip()
        labels = earlier.labels if self.labels is None and self.scale is None else self.labels
        question, scale = (None if text in ("", "auto") else text for text in (question, scale))
        return FormSettings(question, scale, split_list(labels) if isinstance(labels, str) else labels)


@dataclass(frozen=True)
class Form:
    question: str
    scale: Scale
    kind: Kind = "bipartite"
    item_noun: str = "item"
    predicates: tuple[str, ...] = ()
    project: str = field(
        default="", compare=False, repr=False
    )  # differs between projects, and reveals nothing
    texts: str | None = None  # JSON: what else a page shows, such as the consent and its translations

    @cached_property
    def wording(self) -> str:
        """The name of all that a person is shown. Pages and sheets carry it, and bring it back."""
        shown = json.dumps([self.question, self.scale.to_json(), self.texts])
        return f"W{hashlib.sha256(shown.encode()).hexdigest()[:10]}"

    def as_stored(self) -> wordings.NewWording:
        return wordings.NewWording(self.wording, self.question, self.scale.to_json(), self.texts)

    @property
    def prompt(self) -> str:
        """The question with its answers, for a table, where there is nothing to click."""
        return f"{self.question} {self.scale.prompt}"

    @property
    def shown(self) -> pl.Expr:
        """What a task is about, for a tool that shows one text."""
        return pl.col("title").fill_null(pl.lit(f"{self.item_noun.capitalize()} ") + pl.col("item"))


def current_settings(connection: Connection, changes: FormSettings) -> FormSettings:
    return changes.over(FormSettings(*forms.load_settings(connection)))


def build_form(connection: Connection, settings: FormSettings) -> Form:
    kind, user_noun, item_noun = forms.kind_and_nouns(connection)
    scale = spelled_scale(settings.scale) if settings.scale else _usual_scale(connection, user_noun)
    item = singular(item_noun)
    question = settings.question or _usual_question(scale, kind, item)
    if settings.labels:
        scale = relabelled(scale, settings.labels)
    predicates = tuple(forms.predicates_seen(connection, MAX_PREDICATES))
    return Form(
        question, scale, kind, item, predicates, pseudonym(forms.pseudonym_secret(connection), "items", "")
    )


def fix_wording(connection: Connection, form: Form) -> None:
    """Call it before anyone can see the form."""
    wordings.add_wording(connection, form.as_stored(), now())


def answer_scales(connection: Connection) -> dict[str | None, Scale]:
    """The scale of the values given under each wording, and under None of those that were imported.

    Scales that mean the same come back equal, and only their values may be pooled. Imports name no scale, so
    theirs is the first that the curator has set which holds them and spans about as much.
    """
    form = build_form(connection, current_settings(connection, FormSettings()))
    stored = wordings.stored_wordings(connection, form.as_stored())
    pooled: dict[str, Scale] = {}
    for wording in stored.values():
        scale = Scale.from_json(wording.scale)
        pooled[wording.meaning] = _widened(pooled.get(wording.meaning, scale), scale)
    scales: dict[str | None, Scale] = {name: pooled[wording.meaning] for name, wording in stored.items()}
    if not (seen := forms.values_seen(connection, MAX_CHOICES + 1)).distinct:
        return scales
    usual = _usual_scale(connection, forms.kind_and_nouns(connection)[1])
    return {None: next((scale for scale in pooled.values() if _suits(scale, usual, seen)), usual)} | scales


def _widened(earlier: Scale, later: Scale) -> Scale:
    """One that has all the values of two scales that mean the same."""
    if not (earlier.choices and later.choices):
        is_whole = all(scale.whole for scale in (earlier, later) if scale.is_range)
        return replace(
            earlier if later.choices else later, whole=is_whole and earlier.is_range | later.is_range
        )
    wider, other = (earlier, later) if len(earlier.choices) > len(later.choices) else (later, earlier)
    return Scale((*wider.choices, *(choice for choice in other.choices if choice.value not in wider.values)))


def _suits(scale: Scale, usual: Scale, seen: forms.ValuesSeen) -> bool:
    own, usual_ends = (wordings.ends(asdict(one)) for one in (scale, usual))
    if own is None or usual_ends is None or seen.low is None or seen.high is None:
        return scale.is_text or (own is None and bool(set(seen.distinct) & set(scale.values)))
    is_within = own[0] <= seen.low and seen.high <= own[1]
    return is_within and usual_ends[1] - usual_ends[0] >= _LEAST_SPAN * (own[1] - own[0])


def _usual_scale(connection: Connection, user_noun: str) -> Scale:
    scale = inferred_scale(forms.values_seen(connection, MAX_CHOICES + 1))
    if scale == STARS and user_noun in LABELLERS:
        return relabelled(scale, [spelled(value) for value in scale.values])
    return scale


def _usual_question(scale: Scale, kind: Kind, item: str) -> str:
    if kind != "bipartite":
        link = "link from the first to the second" if kind == "directed" else "link between these two"
        return f"Is there a {link}?" if scale == YES_NO else f"What value does the {link} have?"
    if scale == AGREE:
        return f"Do you agree with this {item}?"
    if scale == YES_NO:
        return f"Is your answer for this {item} yes or no?"
    if scale.is_range or any(not isinstance(value, str) for value in scale.values):
        return f"How would you rate this {item}?"
    return f"Which label fits this {item}?"
