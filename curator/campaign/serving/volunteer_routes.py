"""The routes under a person's link, and under the link for joining."""

import hashlib
import hmac
import time
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from curator.campaign.serving.pages import page_response
from curator.campaign.serving.protocol import ConsentRequest, JoinRequest, Refusal, ReplyRequest, read_body
from curator.campaign.serving.roster import ServedTask
from curator.campaign.serving.upkeep import Upkeep
from curator.store.scale import spelled

# A page gets this many questions ahead, to go on with while its connection is down.
QUESTIONS_AHEAD = 200


def unknown_link() -> Refusal:
    return Refusal(
        404,
        "unknown_link",
        "This link does not work. Check that it is whole, or ask the organiser for a new one.",
    )


def is_token(request: Request, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(request.path_params["token"].encode(), token.encode())


class VolunteerRoutes:
    def __init__(self, upkeep: Upkeep) -> None:
        self._upkeep, self._reception = upkeep, upkeep.reception
        self.routes = [
            Route("/t/{token}/next", self.next),
            Route("/t/{token}/answers", self.reply, methods=["POST"]),
            Route("/t/{token}/answers", self.answers),
            Route("/t/{token}/progress", self.progress),
            Route("/t/{token}", self.page),
            Route("/t/{token}/image/{task_id}", self.image),
            Route("/t/{token}/consent", self.consent, methods=["POST"]),
            Route("/t/{token}/withdraw", self.withdraw, methods=["POST"]),
            Route("/t/{token}/rejoin", self.rejoin, methods=["POST"]),
            Route("/join/{token}", self.joining_page),
            Route("/join/{token}", self.join, methods=["POST"]),
        ]

    async def page(self, request: Request) -> Response:
        state = self._state(await self._user(request))
        return page_response(self._reception.edition.volunteer_page, state)

    async def answers(self, request: Request) -> Response:
        return JSONResponse(self._state(await self._user(request)))

    async def next(self, request: Request) -> Response:
        user = await self._user(request)
        task = None if request.method == "HEAD" else await self._reception.next_task(user)
        return JSONResponse(self._shown(user, task)) if task else Response(status_code=204)

    async def reply(self, request: Request) -> Response:
        user = await self._user(request)
        task = await self._reception.reply(user, await read_body(request, ReplyRequest))
        return JSONResponse(self._standing(task) | self._progress(user))

    async def progress(self, request: Request) -> Response:
        return JSONResponse(self._progress(await self._user(request)))

    async def image(self, request: Request) -> Response:
        user = await self._user(request)
        task = self._reception.roster.volunteer(user).tasks.get(request.path_params["task_id"])
        if not (file := task and self._reception.edition.cards.image_file(task.item)):
            raise Refusal(404, "no_image", "This task has no image.")
        return FileResponse(file, headers={"Cache-Control": "private, max-age=3600"})

    async def consent(self, request: Request) -> Response:
        user = await self._user(request)
        (await read_body(request, ConsentRequest)).check_shows(self._reception.edition.wording)
        await self._reception.consent(user)
        return await self.answers(request)

    async def withdraw(self, request: Request) -> Response:
        await self._reception.withdraw(await self._user(request))
        await self._upkeep.caught_up()
        return await self.answers(request)

    async def rejoin(self, request: Request) -> Response:
        await self._reception.rejoin(await self._user(request))
        await self._upkeep.caught_up()
        return await self.answers(request)

    async def joining_page(self, request: Request) -> Response:
        await self._check_joining_link(request)
        edition = self._reception.edition
        state = {"open": self._reception.is_joining_open, "wording": edition.wording, "key": self._key("")}
        return page_response(edition.joining_page, state)

    async def join(self, request: Request) -> Response:
        await self._check_joining_link(request)
        joining = await read_body(request, JoinRequest)
        joining.check_shows(self._reception.edition.wording)
        token = await self._reception.join(joining)
        if self._reception.edition.dispatcher:  # It knows only the people that the project has.
            await self._upkeep.caught_up()
        return JSONResponse({"url": f"../t/{token}"})

    async def _check_joining_link(self, request: Request) -> None:
        if not await self._upkeep.finds(lambda roster: is_token(request, roster.state.join_token)):
            raise unknown_link()

    async def _user(self, request: Request) -> str:
        token = request.path_params["token"]
        if not await self._upkeep.finds(lambda roster: token in roster.users_by_token):
            raise unknown_link()
        return self._reception.roster.users_by_token[token]

    def _state(self, user: str) -> dict[str, Any]:
        edition, person = self._reception.edition, self._reception.roster.volunteer(user)
        replied = [task for task in person.tasks.values() if task.has_reply]
        waiting = [task for task in person.tasks.values() if task.is_open]
        return {
            "tasks": [self._shown(user, task) for task in (*replied, *waiting[:QUESTIONS_AHEAD])],
            "further": max(0, len(waiting) - QUESTIONS_AHEAD),
            "live": edition.dispatcher is not None,
            "needs_consent": self._reception.needs_consent(person),
            "withdrawal": person.withdrawal,
            "time": int(time.time() * 1000),
            "key": self._key(user),
            "person": person.label or user,
            "excluded": person.is_excluded,
            "wording": edition.wording,
        }

    def _progress(self, user: str) -> dict[str, Any]:
        """Enough for a page to tell that it has fallen behind another device, or the settings."""
        tasks = self._reception.roster.volunteer(user).tasks.values()
        return {"replied": sum(task.has_reply for task in tasks), "wording": self._reception.edition.wording}

    def _key(self, user: str) -> str:
        """Under this the browser stores what is theirs, whatever becomes of the link."""
        return hashlib.sha256(f"{self._reception.edition.form.project}/{user}".encode()).hexdigest()[:24]

    def _shown(self, user: str, task: ServedTask) -> dict[str, Any]:
        return self._standing(task) | self._reception.edition.cards.card(user, task.item)

    def _standing(self, task: ServedTask) -> dict[str, Any]:
        """`earlier` is what they chose, where that was on another scale than the page's."""
        return {
            "task_id": task.task_id,
            "item": task.item,
            "state": task.state if task.has_reply else "open",
            "value": None if task.value is None else spelled(task.value),
            "earlier": self._reception.edition.earlier_label(task),
            "predicate": task.predicate,
            "revision": task.revision,
        }
