"""What a round asks: the question and its scale."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from curator.campaign.people import pseudonym
from curator.compute.graph.sample import Kind
from curator.store import forms, wordings
from curator.store.database import Connection, now
from curator.store.scale import (
    AGREE,
    YES_NO,
    Scale,
    relabelled,
    split_list,
)
from curator.text import singular

MAX_PREDICATES = 2000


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
    # Differs between projects, and reveals nothing.
    project: str = field(default="", compare=False, repr=False)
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
    kind, _, item_noun = forms.kind_and_nouns(connection)
    scale, item = forms.scale_of(connection, settings.scale, None), singular(item_noun)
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
