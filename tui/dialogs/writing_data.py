"""The dialog that writes the data out for training a model."""

from typing import Any

from curator.text import count

from ..desk import free_path
from ..screens.on_project import ProjectScreen
from ..widgets.fields import Field, path, share
from .reading import Reading

Values = dict[str, Any]
WHAT = {
    "split": "A random test set, all of it in the core of the training rows.",
    "train": "Everything but a planned test's pairs, so that the test can judge the model.",
    "core": "Only the observations in the core at this rank.",
    "test": "A planned test's answers with their probabilities, ready to publish.",
}


def write_data(page: ProjectScreen) -> None:
    desk = page.desk
    kinds = ("a train/test split", "the training data", "the core", "the planned test")
    fields = [
        Field("what", "Write", options=list(zip(kinds, WHAT, strict=True)), option_help=WHAT),
        Field(
            "share",
            "Test share",
            "",
            share,
            0.2,
            required=True,
            when=lambda chosen: chosen["what"] == "split",
        ),
        Field(
            "format",
            "For",
            options=(("any program (CSV)", "csv"), ("RecBole", "recbole"), ("LensKit", "lenskit")),
        ),
        Field("out", "Folder", "", path, free_path("data"), required=True),
    ]

    def call(values: Values) -> tuple[str, Values]:
        what, keywords = values["what"], {name: values.get(name) for name in ("out", "format")}
        if what == "split":
            return "split", {"rank": desk.rank, "share": values.get("share"), **keywords}
        return "dump", ({"rank": desk.rank} if what == "core" else {"part": what}) | keywords

    def write(values: Values, *_: object) -> tuple[str, ...]:
        verb, keywords = call(values)
        result = getattr(desk.project, verb)(**keywords)
        return result.summary if verb == "split" else (f"Wrote {count(result, 'rows')} to {values['out']}.",)

    def command(values: Values) -> str:
        verb, keywords = call(values)
        return desk.command(verb, **keywords)

    page.ask(
        "Write the data out",
        fields,
        lambda values: page.app.push_screen(Reading("Written", values["result"])),
        verb="write",
        command=command,
        work=write,
    )
