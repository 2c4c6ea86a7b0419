"""What every request passes through: its limits, the shape of its body, and how it is refused."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from curator.campaign.answer_page import MAX_TYPED
from curator.campaign.serving.pages import notice_page, page_response
from curator.campaign.serving.settings import JoiningQuestion, ServeSettings
from curator.text import quoted

MAX_HEAD_BYTES = MAX_BODY_BYTES = 32_768
BODY_SECONDS = 30
# A burst may use this many seconds' worth of requests at once.
ADDRESS_BURST_SECONDS, LINK_BURST_SECONDS = 2, 10
_MOST_REMEMBERED = 100_000

# Whatever stands before the link is a proxy's path prefix.
_LINK = re.compile(r"/(?:t|join|organiser)/([0-9a-f]{32})(?:/[\w./-]*)?$")
_HEADERS = {
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'; sandbox",
    b"referrer-policy": b"no-referrer",
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"x-robots-tag": b"noindex, nofollow",
}

Body = TypeVar("Body", bound=BaseModel)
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


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's parser gathers headers and trailers of any length before the application is asked."""

    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            if (room := MAX_HEAD_BYTES - self._head_bytes) == 0:
                self._refuse()
                return
            part, data = data[:room], data[room:]
            self._head_bytes += len(part)
            super().data_received(part)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def _refuse(self) -> None:
        reply = refused(
            Refusal(431, "too_large", f"A request's headers are limited to {MAX_HEAD_BYTES:,} bytes.")
        )
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(
            b"HTTP/1.1 431 Request Header Fields Too Large\r\n%s\r\n%s" % (headers, reply.body)
        )
        self.transport.close()


class Allowances:
    """A token bucket for each key, kept as the time at which it will be full again."""

    def __init__(self, burst_seconds: float) -> None:
        self._burst_seconds, self._full_at = burst_seconds, dict[str, float]()

    def admits(self, key: str, rate: float) -> bool:
        now = time.monotonic()
        full_at = max(self._full_at.get(key, now), now)
        if full_at - now >= self._burst_seconds:
            return False
        if len(self._full_at) >= _MOST_REMEMBERED:
            self._full_at.clear()
        self._full_at[key] = full_at + 1 / rate
        return True


class RequestGuard:
    def __init__(self, app: ASGIApp, settings: Callable[[], ServeSettings]) -> None:
        self._app, self._settings = app, settings
        self._addresses, self._links = Allowances(ADDRESS_BURST_SECONDS), Allowances(LINK_BURST_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list((_HEADERS | dict(message["headers"])).items())
            await send(message)

        app, link = self._app, _LINK.search(scope["path"])
        if link:
            scope["path"] = link[0].rstrip("/")
        if not self._admits(scope, link):
            refusal = Refusal(429, "busy", "Too many requests. Try again in a moment.")
            app = refused_to(Request(scope), refusal, self._settings())
        await app(scope, receive, send_with_headers)

    def _admits(self, scope: Scope, link: re.Match[str] | None) -> bool:
        limits, address = self._settings().limits, (scope.get("client") or ("",))[0]
        # A whole hall shares the link for joining, so only its address is limited.
        is_personal = link and not link[0].startswith("/join/")
        if link and is_personal and not self._links.admits(link[1], limits.per_link):
            return False
        return self._addresses.admits(address, limits.per_address)


def refused_to(request: Request, refusal: Refusal, settings: ServeSettings) -> Response:
    """A page for a browser, and JSON for a program."""
    if request.method != "GET" or "text/html" not in request.headers.get("accept", ""):
        return refused(refusal)
    page = notice_page(settings, "link_gone" if refusal.status == 404 else "failed")
    return page_response(page, status=refusal.status)


def refused(refusal: Refusal) -> Response:
    headers = {"busy": {"Retry-After": "1"}, "too_large": {"Connection": "close"}}.get(refusal.code)
    return JSONResponse({"error": refusal.code, "message": refusal.message}, refusal.status, headers)


async def read_body(request: Request, shape: type[Body]) -> Body:
    too_large = Refusal(413, "too_large", f"A request's body is limited to {MAX_BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = b""
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for part in request.stream():
                if len(body := body + part) > MAX_BODY_BYTES:
                    raise too_large
        return shape.model_validate_json(body or b"{}")
    except (TimeoutError, ClientDisconnect) as error:
        raise Refusal(408, "timeout", "The request's body did not arrive.") from error
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise Refusal(422, "bad_request", ": ".join([*map(str, first["loc"][:1]), cause]) + ".") from error
