"""What a volunteer sees of an item: its text in each language, an image and a link."""

from pathlib import Path
from typing import Any

import polars as pl

from curator.campaign.form import Form
from curator.campaign.serving.settings import ServeSettings
from curator.store.database import Connection
from curator.store.served import item_texts
from curator.store.snapshot import attribute_named, stored_side

IMAGE_ENDINGS = (".avif", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp")
_WEB_ADDRESS = r"(?i)^https?://"


class ItemCards:
    """An image is a web address, or the path of a file inside the project's folder."""

    def __init__(
        self, connection: Connection, form: Form, settings: ServeSettings, folder: Path, every: bool
    ) -> None:
        titles = {tag: words.title for tag, words in settings.languages.items() if words.title}
        wanted = {name: attribute for name, attribute in settings.items if attribute} | titles
        side = stored_side(form.kind, "items")
        stored = {name: attribute_named(connection, side, "items", given) for name, given in wanted.items()}
        items = item_texts(connection, stored, every or form.kind != "bipartite")
        missing = {name: pl.lit(None, pl.String) for name in ("image", "link") if name not in stored}
        self._items = items.with_columns(**missing).with_columns(
            link=pl.when(pl.col("link").str.contains(_WEB_ADDRESS)).then("link"),
            is_on_web=pl.col("image").str.contains(_WEB_ADDRESS),
        )
        self.lack_titles = form.kind == "bipartite" and 0 < len(items) == items["label"].null_count()
        self._rows = {id_: row for row, id_ in enumerate(items["id"])}
        self._form, self._languages, self._folder = form, list(titles), folder.resolve()

    def card(self, user: str, item: str) -> dict[str, Any]:
        """`image` is true for a file, which the server has."""
        row = self._row(item)
        card = {
            "title": self._title(user, item, "label"),
            "titles": {tag: self._title(user, item, tag) for tag in self._languages},
            "image": row.get("image") if row.get("is_on_web") else bool(row.get("image")),
            "link": row.get("link"),
        }
        return {name: value for name, value in card.items() if value}

    def image_file(self, item: str) -> Path | None:
        try:
            path = (self._folder / (self._row(item).get("image") or "")).resolve()
            is_image = (
                path.is_relative_to(self._folder) and path.suffix.lower() in IMAGE_ENDINGS and path.is_file()
            )
        except (OSError, ValueError):
            return None
        return path if is_image else None

    def _row(self, id_: str) -> dict[str, Any]:
        return self._items.row(self._rows[id_], named=True) if id_ in self._rows else {}

    def _title(self, user: str, item: str, column: str) -> str:
        def named(id_: str) -> str | None:
            row = self._row(id_)
            return row.get(column) or row.get("label")

        if self._form.kind == "bipartite":
            return named(item) or f"{self._form.item_noun.capitalize()} {item}"
        return f"{named(user) or user} {'→' if self._form.kind == 'directed' else '↔'} {named(item) or item}"
