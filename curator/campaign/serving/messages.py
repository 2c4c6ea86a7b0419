"""The bodies of requests, and the reasons for refusing one."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from curator.campaign.answer_page import MAX_TYPED
from curator.campaign.serving.settings import JoiningQuestion
from curator.text import quoted

Typed = Annotated[str, Field(max_length=MAX_TYPED, pattern=r"^[^\x00]*$")]


class Refusal(Exception):
    """`code` is for programs, the page among them."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code, self.message = status, code, message


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, str_strip_whitespace=True)


class ReplyRequest(_Body):
    """A page sends `if_open` with a skip when it knows of no answer, so as not to erase another device's."""

    task_id: str
    wording: str | None = None
    if_open: bool = False
    value: float | Annotated[Typed, Field(min_length=1)] | None = None
    skip: bool = False
    clear: bool = False
    predicate: Typed | None = None
    revision: int | None = Field(None, ge=0, lt=2**63)

    @property
    def kind(self) -> Literal["answer", "decline", "clear"]:
        return "decline" if self.skip else "clear" if self.clear else "answer"

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.value is not None) + self.skip + self.clear != 1:
            raise ValueError("give one of value, skip and clear")
        return self


class ConsentRequest(_Body):
    """A page says which `wording` it showed, so that nobody agrees to a text that they have not seen."""

    wording: str | None = None

    def check_shows(self, wording: str) -> None:
        if self.wording not in (None, wording):
            raise Refusal(409, "reworded", "The page's texts have changed. Load it again.")


class JoinRequest(ConsentRequest):
    attributes: dict[str, Typed] = {}
    consent: bool = False
    key: str | None = Field(None, min_length=32, max_length=100)

    def checked_against(self, questions: Sequence[JoiningQuestion]) -> dict[str, str]:
        """Only what was asked is kept."""
        for question in questions:
            given = self.attributes.get(question.attribute)
            if (question.choices and given not in question.choices) if given else question.required:
                raise Refusal(422, "bad_request", f"{quoted(question.text)} needs an answer that it offers.")
        return {each.attribute: given for each in questions if (given := self.attributes.get(each.attribute))}


class RemovalRequest(_Body):
    users: list[str]


class RevocationRequest(_Body):
    """`name` is a person's id, or any link."""

    name: Typed
    reissue: bool = False


class PauseRequest(_Body):
    paused: bool
