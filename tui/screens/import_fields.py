"""The Import screen's form: how a file is to be read."""

from pathlib import Path

from ..desk import free_path
from ..widgets.fields import Field, path

ROLES = {
    "user": ("Users", "Who rates, votes or labels. In a graph, the subject."),
    "item": ("Items", "What is rated. In a graph, the object."),
    "value": ("Values", "The rating, vote or label, if there is one."),
    "time": ("Times", "Among repeats of a pair, the latest stands."),
    "predicate": ("Predicates", "The relation, in a knowledge graph."),
}
AS_FOUND = (("as found", None),)
LAYOUTS = (*AS_FOUND, ("long", "long"), ("wide", "wide"), ("adjacency", "adjacency"))
LAYOUT_HELP = {
    None: "Long, unless it is a Polis or Qualtrics export.",
    "long": "A row for each observation.",
    "wide": "A row for each user, and a column for each item.",
    "adjacency": "Each row is a user, and then that user's items.",
}
GRAPHS = (("users and items", None), ("directed", "directed"), ("undirected", "undirected"))
GRAPH_HELP = {
    None: "The two columns name different things.",
    "directed": "One set of ids, and a link has a direction.",
    "undirected": "One set of ids, and a link goes both ways.",
}


def import_fields(file: Path) -> list[Field]:
    into = free_path(f"{file.resolve().name.split('.')[0] or 'project'}.duckdb")
    return [
        *(Field(role, label, about, options=AS_FOUND) for role, (label, about) in ROLES.items()),
        Field("into", "Project", "A new file, or a project to add to.", path, into, required=True),
        Field("nouns", "Nouns", "What to call the two sides, as in voters,comments.", blank="as found"),
        Field("layout", "Layout", options=LAYOUTS, option_help=LAYOUT_HELP),
        Field("graph", "Kind", options=GRAPHS, option_help=GRAPH_HELP),
        Field(
            "header", "First row", "", options=(*AS_FOUND, ("names the columns", True), ("is data", False))
        ),
        Field("missing", "Missing", "A value that means none, such as 99.", blank="blanks only"),
        Field("skip_columns", "Skip", "Columns to leave out, with commas between.", blank="none"),
        Field(
            "classes",
            "Classes",
            "Allow words among values that are numbers.",
            options=(("no", None), ("yes", True)),
        ),
        Field(
            "decimal", "Decimals", "The mark in 1,234.", options=(*AS_FOUND, ("comma", ","), ("point", "."))
        ),
        Field("time_format", "Dates", "How times are written, as in %d/%m/%Y.", blank="as found"),
        Field("separator", "Separator", "", blank="as found"),
        Field("encoding", "Encoding", "Such as latin-1 or big5.", blank="as found"),
    ]
