"""`Project`: the one door that Python programs, the command line and the terminal UI use."""

from curator.commands.audit import AuditCommands
from curator.commands.browse import BrowseCommands
from curator.commands.campaign import CampaignCommands
from curator.commands.data import DataCommands
from curator.commands.dump import DumpCommands
from curator.commands.results import ResultsCommands
from curator.commands.serving import ServingCommands
from curator.commands.verdict import VerdictCommands
from curator.commands.worlds import WorldsCommands


class Project(
    DataCommands,
    DumpCommands,
    AuditCommands,
    BrowseCommands,
    WorldsCommands,
    CampaignCommands,  # with the plans' commands
    ServingCommands,
    ResultsCommands,
    VerdictCommands,
):
    """A dataset with its plans and tasks, in one DuckDB file or in memory.

    A method has the name of its command, and a keyword the name of its flag. No connection stays open
    between calls, so other programs can work on the same file.
    """
