"""Judging models by a random test."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Interval

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, command
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.data.predictions.losses import loss_help
from curator.errors import InputError
from curator.options import Option, RankNumber

if TYPE_CHECKING:
    from curator.findings.verdict.result import ModelVerdict

ELSEWHERE, DETAILS = "A test from elsewhere", "Details"


class VerdictCommands(ProjectBase):
    @command("verdict", Stage.CONCLUDE)
    def verdict(
        self,
        predictions: Annotated[
            Any,
            Option(
                "FILE...",
                "The models: a file for each, or one table of items with a column for each.",
                label="Models",
            ),
        ],
        *,
        test: Annotated[
            Any,
            Option(
                "FILE", "A random test set: user, item, value.", ELSEWHERE, "Test set", "the planned test"
            ),
        ] = None,
        design: Annotated[
            Literal["uniform", "per-user"] | None,
            Option(
                "NAME",
                "How --test was drawn: uniform or per-user.",
                ELSEWHERE,
                "Drawn",
                "by its propensities",
            ),
        ] = None,
        passive: Annotated[
            Any, Option("FILE", "A passive test set, to show what it claims.", DETAILS, "Passive test")
        ] = None,
        loss: Annotated[
            str | None, Option("NAME", f"{loss_help()}. Else as planned.", None, "Judge by", "as planned")
        ] = None,
        relevant: Annotated[
            float | None,
            Option(
                "VALUE",
                "The least value that is relevant. Else as planned, or any above the scale's middle.",
                DETAILS,
                "Relevant from",
                "as planned",
            ),
        ] = None,
        level: Annotated[
            float,
            Interval(ge=0.5, le=0.9999),
            Option("SHARE", "How often an interval holds the truth.", DETAILS, "Confidence", "95%"),
        ] = 0.95,
        group: Annotated[
            str | None,
            Option("ATTRIBUTE", "Also judge each group. Else as planned.", None, "Groups", "as planned"),
        ] = None,
        rank: Annotated[
            RankNumber | None, Option("K", "The core to judge inside and outside of.", DETAILS)
        ] = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "ModelVerdict":
        """Say which model is really better, by a random test.

        `predictions` is a model, a list of them, or a mapping from names to them. A model is a path, a frame,
        a matrix, a pair of factors, a mapping of arrays, or a function of two arrays of ids.
        """
        from curator.data.predictions.sources import named_sources
        from curator.findings.verdict.judgement import VerdictRequest, judge

        def check() -> None:
            raise_if_stopped(stop)
            if progress is not None:
                progress(Progress("Judging"))

        if not (sources := named_sources(predictions)):
            raise InputError("No model was given.", "Give --predictions FILE for each.")
        if design is not None and test is None:
            raise InputError(
                "--design says how a test set from elsewhere was drawn.", "Give --test FILE too."
            )
        request = VerdictRequest(sources, test, design, passive, loss, relevant, level, group, rank)
        return judge(self._snapshot(), request, check)

    def stored_verdict(self) -> "ModelVerdict | None":
        """The latest comparison, or else the latest verdict on one model. None once the data has changed."""
        from curator.store.verdicts import current_verdict

        with self._database.reading() as connection:
            if (stored := current_verdict(connection)) is None:
                return None
        from curator.findings.verdict.result import ModelVerdict

        return ModelVerdict(**stored)
