"""The served pages. Each is rendered once, with a gap for what a request must fill in."""

from dataclasses import replace
from typing import Any

from starlette.responses import HTMLResponse

from curator.campaign.answer_page import (
    WebPage,
    answer_page,
    english_words,
    page_texts,
    script_json,
    web_page,
)
from curator.campaign.form import Form
from curator.campaign.renderer import render
from curator.campaign.serving.settings import ServeSettings
from curator.store.scale import spelled

TEMPLATES = "serving/templates"
# Text from the project is escaped, so it can never spell this.
_STATE = '<script id="state" type="application/json">'


def volunteer_page(form: Form, settings: ServeSettings) -> WebPage:
    scripts = [f"{TEMPLATES}/{name}.js" for name in ("calling", "outbox", "served")]
    page = answer_page(f"{TEMPLATES}/served.html", scripts, form, settings.page_languages(form.question))
    # An image's host may pass the browser on to any other, so no list of hosts would do.
    return _admitting(page, "img-src 'self' https: http:") if settings.items.image else page


def joining_page(form: Form, settings: ServeSettings) -> WebPage:
    scripts = ["words.js", f"{TEMPLATES}/calling.js", f"{TEMPLATES}/joining.js"]
    questions = [question.model_dump() for question in settings.joining.questions]
    texts = page_texts(settings.page_languages(form.question), questions=questions)
    return web_page(f"{TEMPLATES}/joining.html", ["tasks.css"], scripts, form=form, **texts)


def organiser_page(**values: Any) -> WebPage:
    styles = ["tasks.css", f"{TEMPLATES}/organiser.css"]
    scripts = [f"{TEMPLATES}/calling.js", f"{TEMPLATES}/organiser.js"]
    page = web_page(f"{TEMPLATES}/organiser.html", styles, scripts, **values)
    return _admitting(page, "img-src 'self'; style-src-attr 'unsafe-inline'")  # for the bars in tables


def notice_page(settings: ServeSettings, cause: str) -> WebPage:
    """`cause` is one of the page's words. Whoever has no link sees nothing of the campaign's own texts."""
    languages = {
        tag: {"name": one.name, "direction": one.direction}
        | {"words": {key: one.words[key] for key in ("language", "sorry", cause) if key in one.words}}
        for tag, one in settings.translations.items()
    }
    return web_page(
        f"{TEMPLATES}/notice.html",
        ["tasks.css"],
        ["words.js", f"{TEMPLATES}/notice.js"],
        cause=cause,
        words=english_words() | settings.translations[settings.language].words,
        **page_texts(languages),
    )


def page_response(page: WebPage, state: object = None, status: int = 200) -> HTMLResponse:
    policy = f"{page.policy}; connect-src 'self'; frame-ancestors 'none'"
    html = page.html.replace(_STATE, _STATE + script_json(state), 1)
    return HTMLResponse(html, status, {"Content-Security-Policy": policy})


def example_settings(form: Form) -> str:
    labels = [label for value, label in form.scale.choices if label != spelled(value)]
    return render(
        f"{TEMPLATES}/settings.toml", form=form, labels=labels, words=english_words(), usual=ServeSettings()
    )


def _admitting(page: WebPage, directives: str) -> WebPage:
    return replace(page, policy=f"{page.policy}; {directives}")
