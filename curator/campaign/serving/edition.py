"""One reading of the project and its settings: all that the server needs until either changes."""

import hashlib
from dataclasses import astuple, dataclass
from functools import cached_property

import polars as pl

from curator.campaign.answer_page import WebPage
from curator.campaign.form import Form, FormSettings, build_form, current_settings
from curator.campaign.serving import pages
from curator.campaign.serving.asking import asked_tasks, due_to_be_sent, send_plans
from curator.campaign.serving.cards import ItemCards
from curator.campaign.serving.dispatching import Dispatch, Dispatcher
from curator.campaign.serving.roster import Roster
from curator.campaign.serving.settings import ServeSettings
from curator.store import forms, links, served
from curator.store.database import Database
from curator.store.snapshot import read_snapshot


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

    @cached_property
    def wording(self) -> str:
        """By this a page can tell that what it shows is out of date."""
        shown = self.form.question, self.form.scale, self.settings.consent, self.settings.joining.questions
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:12]


def read_edition(database: Database, settings: ServeSettings, dispatch: Dispatch | None) -> Edition:
    assert database.path
    form = _prepare(database, settings)
    with database.reading() as connection:
        fingerprint, state = served.fingerprint(connection), served.serving_state(connection)
        cards = ItemCards(connection, form, settings, database.path.parent, every=dispatch is not None)
        is_asked = pl.col("task_id").is_in(asked_tasks(connection)["task_id"].implode())
        tasks, people = served.tasks_of_people(connection), links.people(connection)
        snapshot = read_snapshot(database, connection) if dispatch else None
    return Edition(
        fingerprint,
        settings,
        form,
        Roster(people, tasks.with_columns(is_asked=is_asked), state),
        cards,
        pages.volunteer_page(form, settings, cards.image_origins),
        pages.joining_page(form, settings),
        dispatch(snapshot) if dispatch and snapshot else None,
    )


def _prepare(database: Database, settings: ServeSettings) -> Form:
    """The question and scale of the settings become the project's, as those given to `export` do."""
    with database.reading() as connection:
        stored, wanted = (current_settings(connection, form) for form in (FormSettings(), settings.form))
        state, form = served.serving_state(connection), build_form(connection, wanted)
        is_same = wanted == stored or form == build_form(connection, stored)
        is_ready = (
            is_same and state.organiser_token and state.join_token and due_to_be_sent(connection).is_empty()
        )
    if not is_ready:
        with database.writing() as connection:
            forms.save_settings(connection, astuple(wanted))
            links.shared_tokens(connection)
            send_plans(connection, [], form.scale.to_json())
    return form
