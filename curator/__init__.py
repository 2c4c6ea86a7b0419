"""See where a dataset cannot validate a model, and plan the fewest observations that mend it.

The names exported here are the public interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from curator.control import Progress
from curator.errors import CuratorError, InputError, NoPlanError, Stopped, StoreError

# Imported on first use, so that `import curator.compute.worlds` needs neither DuckDB nor Polars.
_LATE = {
    "AttributesReport": "data.reports",
    "Audit": "audit.result",
    "CellRange": "audit.disagreement",
    "Collection": "campaign.collection",
    "Curve": "planning.curve",
    "DeviceCheck": "commands.doctor",
    "Evaluation": "findings.risk.evaluation",
    "ExclusionReport": "data.reports",
    "Explanation": "planning.explanation",
    "Export": "campaign.export",
    "Form": "campaign.form",
    "ImportReport": "data.reports",
    "ItemResults": "findings.results.result",
    "Links": "campaign.serving.links",
    "ModelVerdict": "findings.verdict.result",
    "NothingToAsk": "planning.sequel",
    "Plan": "planning.plan",
    "PlanCheck": "planning.task_list",
    "PlanOptions": "planning.options",
    "Preview": "data.reports",
    "Project": "project",
    "RaceRehearsal": "findings.verdict.rehearsal",
    "RankLimit": "findings.rank",
    "Rehearsal": "campaign.rehearsal.simulation",
    "Report": "findings.report.document",
    "Reproduction": "findings.paper.reproduction",
    "Status": "campaign.status",
    "Tails": "audit.tails",
    "TrainTestSplit": "data.split",
    "UndoReport": "data.reports",
    "View": "browse.view",
    "Waiting": "audit.arrivals",
    "Withdrawal": "campaign.withdrawal",
    "WorldsReport": "audit.disagreement",
}

if TYPE_CHECKING:
    from curator.audit.arrivals import Waiting as Waiting
    from curator.audit.disagreement import CellRange as CellRange
    from curator.audit.disagreement import WorldsReport as WorldsReport
    from curator.audit.result import Audit as Audit
    from curator.audit.tails import Tails as Tails
    from curator.browse.view import View as View
    from curator.campaign.collection import Collection as Collection
    from curator.campaign.export import Export as Export
    from curator.campaign.form import Form as Form
    from curator.campaign.rehearsal.simulation import Rehearsal as Rehearsal
    from curator.campaign.serving.links import Links as Links
    from curator.campaign.status import Status as Status
    from curator.campaign.withdrawal import Withdrawal as Withdrawal
    from curator.commands.doctor import DeviceCheck as DeviceCheck
    from curator.data.reports import AttributesReport as AttributesReport
    from curator.data.reports import ExclusionReport as ExclusionReport
    from curator.data.reports import ImportReport as ImportReport
    from curator.data.reports import Preview as Preview
    from curator.data.reports import UndoReport as UndoReport
    from curator.data.split import TrainTestSplit as TrainTestSplit
    from curator.findings.paper.reproduction import Reproduction as Reproduction
    from curator.findings.rank import RankLimit as RankLimit
    from curator.findings.report.document import Report as Report
    from curator.findings.results.result import ItemResults as ItemResults
    from curator.findings.risk.evaluation import Evaluation as Evaluation
    from curator.findings.verdict.rehearsal import RaceRehearsal as RaceRehearsal
    from curator.findings.verdict.result import ModelVerdict as ModelVerdict
    from curator.planning.curve import Curve as Curve
    from curator.planning.explanation import Explanation as Explanation
    from curator.planning.options import PlanOptions as PlanOptions
    from curator.planning.plan import Plan as Plan
    from curator.planning.sequel import NothingToAsk as NothingToAsk
    from curator.planning.task_list import PlanCheck as PlanCheck
    from curator.project import Project as Project
else:

    def __getattr__(name: str) -> type:
        if name not in _LATE:
            raise AttributeError(f"module 'curator' has no attribute {name!r}")
        return getattr(import_module(f"curator.{_LATE[name]}"), name)


__all__ = ["CuratorError", "InputError", "NoPlanError", "Progress", "Stopped", "StoreError"]
__all__ += list(_LATE)
