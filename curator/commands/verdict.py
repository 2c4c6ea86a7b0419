"""Judging models by a random test."""

from typing import TYPE_CHECKING, Any

from curator.commands.base import ProjectBase
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.errors import StoreError

if TYPE_CHECKING:
    from curator.findings.verdict.result import ModelVerdict


class VerdictVerbs(ProjectBase):
    def verdict(
        self,
        predictions: Any,
        *,
        test: Any = None,
        design: str | None = None,
        passive: Any = None,
        loss: str | None = None,
        relevant: float | None = None,
        level: float = 0.95,
        group: str | None = None,
        rank: int | None = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "ModelVerdict":
        """Each model's true risk and each pair's difference, by the planned test or by a random `test` set.

        `predictions` is a model, a list of them, or a mapping from names to them. A model is a path, a frame,
        a matrix, a pair of factors, a mapping of arrays, or a function of two arrays of ids.
        """
        from curator.data.predictions.reading import named_sources
        from curator.findings.verdict.judging import VerdictRequest, judge
        from curator.findings.verdict.result import verdict_of
        from curator.store.drawn_tests import save_verdict

        def check() -> None:
            raise_if_stopped(stop)
            if progress is not None:
                progress(Progress("Judging"))

        request = VerdictRequest(
            named_sources(predictions), test, design, passive, loss, relevant, level, group, rank
        )
        snapshot = self._snapshot()
        figures = judge(snapshot, request, check)
        try:
            with self._database.writing() as connection:
                save_verdict(connection, figures["test"], snapshot.revision, figures)
        except StoreError as error:
            figures["notes"].append(
                f"This verdict could not be stored, nor counted as a look. {error.message}"
            )
        return verdict_of(figures)

    def stored_verdict(self) -> "ModelVerdict | None":
        """The latest result of `verdict`, which is `stale` once the data has changed, or None."""
        from curator.store.drawn_tests import latest_verdict

        with self._database.reading() as connection:
            if (stored := latest_verdict(connection)) is None:
                return None
        from curator.findings.verdict.result import verdict_of

        return verdict_of(*stored)
