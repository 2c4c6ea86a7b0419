"""One reading of the project and its settings: all that the server needs until either changes."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from curator.campaign.answer_page import WebPage
from curator.campaign.form import Form, FormSettings, build_form, current_settings, fix_wording
from curator.campaign.serving import pages
from curator.campaign.serving.cards import ItemCards
from curator.campaign.serving.dispatch.interface import Dispatch, Dispatcher
from curator.campaign.serving.fold import asked_tasks, due_to_be_sent, send_plans
from curator.campaign.serving.roster import Roster, ServedTask
from curator.campaign.serving.settings import ServeSettings
from curator.store import forms, links, served
from curator.store.database import Database
from curator.store.scale import Scale
from curator.store.snapshot import read_snapshot
from curator.store.wordings import stored_wordings

# The settings that are part of a wording, beside its question and scale.
_SHOWN: Any = {"consent": True, "languages": True, "joining": {"questions"}}


@dataclass(frozen=True, eq=False)
class Edition:
    fingerprint: object
    settings: ServeSettings
    form: Form
    roster: Roster
    cards: ItemCards
    volunteer_page: WebPage
    joining_page: WebPage
    dispatcher: Dispatcher | None

    @property
    def wording(self) -> str:
        return self.form.wording

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """By wording. A page that has stayed open still answers on an earlier one."""
        return {name: stored.scale for name, stored in self.roster.wordings.items()}

    @cached_property
    def consent(self) -> str:
        """The text and each of its translations, so that a change to any of them is asked again."""
        main, *others = self.settings.consents.items() or [("", "")]
        return "\n\n".join([main[1], *(f"[{tag}] {text}" for tag, text in sorted(others))])

    def earlier_label(self, task: ServedTask) -> str | None:
        """What the person chose, if the present scale would show that answer as something else."""
        answer = task.answer
        if not answer or answer.value is None or not answer.wording:
            return None
        is_shown = answer.meaning == self.roster.wordings[self.wording].meaning
        is_shown &= not self.form.scale.choices or answer.value in self.form.scale.values
        return None if is_shown else self.scales[answer.wording].label(answer.value)


def read_edition(database: Database, settings: ServeSettings, dispatch: Dispatch | None) -> Edition:
    assert database.path
    form = _prepare(database, settings)
    with database.reading() as connection:
        fingerprint, state = served.fingerprint(connection), served.serving_state(connection)
        cards = ItemCards(connection, form, settings, database.path.parent, every=dispatch is not None)
        is_asked = pl.col("task_id").is_in(asked_tasks(connection)["task_id"].implode())
        tasks, people = served.tasks_of_people(connection), links.people(connection)
        wordings = stored_wordings(connection)
        snapshot = read_snapshot(database, connection) if dispatch else None
    return Edition(
        fingerprint,
        settings,
        form,
        Roster(people, tasks.with_columns(is_asked=is_asked), state, wordings),
        cards,
        pages.volunteer_page(form, settings),
        pages.joining_page(form, settings),
        dispatch(snapshot) if dispatch and snapshot else None,
    )


def _prepare(database: Database, settings: ServeSettings) -> Form:
    """The question and scale of the settings become the project's, as those given to `export` do."""
    with database.reading() as connection:
        stored, wanted = (current_settings(connection, form) for form in (FormSettings(), settings.form))
        state, form = served.serving_state(connection), build_form(connection, wanted)
        is_same = wanted == stored or form == build_form(connection, stored)
        form = replace(form, texts=settings.model_dump_json(include=_SHOWN, exclude_defaults=True))
        is_ready = (
            is_same and form.wording in stored_wordings(connection) and due_to_be_sent(connection).is_empty()
        )
    if not (is_ready and state.organiser_token and state.join_token):
        with database.writing() as connection:
            forms.save_settings(connection, astuple(wanted))
            fix_wording(connection, form)
            links.shared_tokens(connection)
            send_plans(connection, [], form.wording)
    return form
