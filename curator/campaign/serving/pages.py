"""The served pages. Each is rendered once, with a gap for what a request must fill in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from starlette.responses import HTMLResponse

from curator.campaign.answer_page import WebPage, answer_page, english_words, script_json, web_page, wording
from curator.campaign.form import Form
from curator.campaign.serving.settings import ServeSettings
from curator.campaign.spelling import spelled
from curator.campaign.templating import render

TEMPLATES = "serving/templates"
# Text from the project is escaped, so it can never spell this.
_STATE = '<script id="state" type="application/json">'


def volunteer_page(form: Form, settings: ServeSettings, image_origins: Sequence[str]) -> WebPage:
    scripts = [f"{TEMPLATES}/{name}.js" for name in ("calling", "outbox", "served")]
    page = answer_page(f"{TEMPLATES}/served.html", scripts, form, _languages(form, settings))
    return _with_images(page, image_origins)


def joining_page(form: Form, settings: ServeSettings) -> WebPage:
    scripts = ["words.js", f"{TEMPLATES}/calling.js", f"{TEMPLATES}/joining.js"]
    questions = [question.model_dump() for question in settings.joining.questions]
    words = wording(_languages(form, settings), questions=questions)
    return web_page(f"{TEMPLATES}/joining.html", ["tasks.css"], scripts, form=form, **words)


def organiser_page(**values: Any) -> WebPage:
    styles, scripts = (
        ["tasks.css", f"{TEMPLATES}/organiser.css"],
        [f"{TEMPLATES}/calling.js", f"{TEMPLATES}/organiser.js"],
    )
    return _with_images(web_page(f"{TEMPLATES}/organiser.html", styles, scripts, **values))


def notice_page(text: str) -> WebPage:
    return web_page(f"{TEMPLATES}/notice.html", ["tasks.css"], [], text=text)


def page_response(page: WebPage, state: object = None, status: int = 200) -> HTMLResponse:
    policy = f"{page.policy}; connect-src 'self'; frame-ancestors 'none'"
    html = page.html.replace(_STATE, _STATE + script_json(state), 1)
    return HTMLResponse(html, status, {"Content-Security-Policy": policy})


def example_settings(form: Form) -> str:
    labels = [label for value, label in form.scale.choices if label != spelled(value)]
    return render(
        f"{TEMPLATES}/settings.toml", form=form, labels=labels, words=english_words(), usual=ServeSettings()
    )


def _with_images(page: WebPage, origins: Sequence[str] = ()) -> WebPage:
    return replace(page, policy=" ".join([f"{page.policy}; img-src 'self'", *origins]))


def _languages(form: Form, settings: ServeSettings) -> dict[str, dict[str, Any]]:
    languages = {tag: words.model_dump(exclude_none=True) for tag, words in settings.translations.items()}
    texts = {"question": form.question, "introduction": settings.introduction, "consent": settings.consent}
    return languages | {settings.language: texts | languages[settings.language]}
