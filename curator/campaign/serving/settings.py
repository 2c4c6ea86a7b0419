"""The organiser's settings: one optional TOML file beside the project."""

import difflib
import re
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import babel
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from curator.campaign.answer_page import Languages, english_words
from curator.campaign.form import FormSettings
from curator.data.readers import read_text
from curator.errors import InputError
from curator.text import quoted

Text = Annotated[str, Field(min_length=1, max_length=20_000)]
LanguageTag = Annotated[str, Field(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")]
_PLACEHOLDER = re.compile(r"\{\w+\}")


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class Translation(_Section):
    """`title` names the items' attribute in this language. `labels` are choices and joining questions."""

    name: Text | None = None
    direction: Literal["ltr", "rtl"] | None = None
    question: Text | None = None
    introduction: Text | None = None
    consent: Text | None = None
    title: Text | None = None
    labels: dict[str, Text] = {}
    words: dict[str, Text] = {}

    @field_validator("words")
    @classmethod
    def _are_the_pages(cls, words: dict[str, str]) -> dict[str, str]:
        english = english_words()
        for key, text in words.items():
            if key not in english:
                (nearest,) = difflib.get_close_matches(key, english, 1, 0)
                raise ValueError(f"the page has no word {quoted(key)}; the nearest is {quoted(nearest)}")
            if set(_PLACEHOLDER.findall(text)) != set(_PLACEHOLDER.findall(english[key])):
                raise ValueError(f"{key} must keep the names in braces of {quoted(english[key])}")
        return words


class JoiningQuestion(_Section):
    """With no choices, the answer is typed."""

    attribute: Text
    text: Text
    choices: tuple[Text, ...] = ()
    required: bool = False


class Joining(_Section):
    open: bool = False
    cap: int = Field(default=1000, ge=0)
    questions: tuple[JoiningQuestion, ...] = ()


class ItemAttributes(_Section):
    image: Text | None = None
    link: Text | None = None


class RateLimits(_Section):
    """Requests a second."""

    per_address: float = Field(default=3000, gt=0)
    per_link: float = Field(default=30, gt=0)


class ServeSettings(_Section):
    language: LanguageTag = "en"
    introduction: Text | None = None
    consent: Text | None = None
    question: Text | None = None
    scale: Text | None = None
    labels: tuple[Text, ...] | None = None
    items: ItemAttributes = ItemAttributes()
    joining: Joining = Joining()
    languages: dict[LanguageTag, Translation] = {}
    limits: RateLimits = RateLimits()

    @property
    def form(self) -> FormSettings:
        return FormSettings(self.question, self.scale, self.labels)

    @cached_property
    def translations(self) -> dict[str, Translation]:
        """Every language on offer, the main one first, each with its name and direction."""
        given = {self.language: Translation()} | self.languages
        return {tag: _named(tag, translation) for tag, translation in given.items()}

    @cached_property
    def consents(self) -> dict[str, str]:
        """The consent text in each language that has its own, the main one first."""
        main = {self.language: self.consent} if self.consent else {}
        return main | {tag: words.consent for tag, words in self.translations.items() if words.consent}

    def page_languages(self, question: str) -> Languages:
        """A translation of another question than this one is left out."""
        unwanted = set() if self.question in (None, "auto", question) else {"question"}
        languages = {
            tag: words.model_dump(exclude=unwanted, exclude_none=True)
            for tag, words in self.translations.items()
        }
        main = {"question": question, "introduction": self.introduction, "consent": self.consent}
        return languages | {self.language: main | languages[self.language]}

    @model_validator(mode="after")
    def _languages_are_whole(self) -> Self:
        if self.consents and not self.consent:
            raise ValueError("a translation of the consent needs `consent` at the top of the file too")
        return self


def _named(tag: str, translation: Translation) -> Translation:
    if translation.name and translation.direction:
        return translation
    try:
        locale = babel.Locale.parse(tag, sep="-")
    except (babel.UnknownLocaleError, ValueError) as error:
        raise ValueError(
            f"the language {quoted(tag)} is not known, so give its name and direction"
        ) from error
    name, direction = translation.name or locale.display_name, translation.direction or locale.text_direction
    return translation.model_copy(update={"name": name, "direction": direction})


def settings_path(project: Path) -> Path:
    return project.with_suffix(".serve.toml")


def load_settings(project: Path | None) -> ServeSettings:
    if project is None or not (path := settings_path(project)).exists() or not path.stat().st_size:
        return ServeSettings()
    try:
        return ServeSettings.model_validate(tomllib.loads(read_text(path, None)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}.", "Texts go in straight double quotes.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "languages"
        cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(
            f"{path}, {place}: {cause.removeprefix('Value error, ')}.",
            "`curator serve PROJECT --example-settings` shows them all.",
        ) from error
