"""The layouts of other tools' files. A tool is one row of `TOOLS`."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import polars as pl

from curator.data.readers.names import ROLES, best_named, first_named
from curator.data.readers.options import ImportOptions
from curator.data.readers.roles import FILE_NAME, one_column
from curator.data.readers.table import LINE, InputTable, column_names, text_of
from curator.errors import InputError
from curator.text import count, quoted, some

_NUMBER = r"[-+]?(\d*\.?\d+([eE][-+]?\d+)?|inf)"
_TICKED = ("true", "on")

Answers = Iterator[tuple[Any, Any, Mapping[str, Any]]]  # a user, an item, and the answer to each question


@dataclass(frozen=True)
class Tool:
    """Every text is a pattern for a whole heading, in any letter case.

    A file is the tool's if each of `marks` fits a heading. One with no header is if each of its first rows
    fits `row`, with tabs between the cells, and it then gets `headings`. A role has the columns that fit its
    first pattern that any do.
    """

    name: str
    marks: Sequence[str] = ()
    row: str = ""
    file: str = ".*"
    headings: str = ""
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    aside: str = ""  # its own bookkeeping: no role, no item and no attribute
    left_out: Mapping[str, str] = field(default_factory=dict)  # rows with such a cell under such a heading
    is_wide: bool = False
    nouns: tuple[str, str] | None = None
    unpack: Callable[[InputTable, ImportOptions], InputTable | None] | None = (
        None  # None if it is not the tool's after all
    )


def recognised(table: InputTable, options: ImportOptions) -> InputTable:
    """The table as the tool that wrote it means it, if that tool is known."""
    head = None if table.has_header or options.layout == "wide" or len(table.columns) > 30 else _rows(table)
    for tool in TOOLS:
        if _has_marks(table, tool) or (head is not None and _has_rows(table, head, tool)):
            named = _headed(table, tool.headings.split(",")) if tool.headings else table
            if unpacked := tool.unpack(named, options) if tool.unpack else named:
                return _applied(unpacked, tool)
    return table


def exploded(table: InputTable, columns: Sequence[str]) -> InputTable:
    """A row for each place in the lists that these columns hold side by side."""

    def explode(batch: pl.DataFrame) -> pl.DataFrame:
        lists = [listed_cells(batch[column]) for column in columns]
        uneven = pl.any_horizontal(one.list.len() != lists[0].list.len() for one in lists)
        if len(lines := batch.filter(uneven)[LINE]):
            raise table.bad_row(lines[0], f"its lists under {some(columns)} differ in length")
        return batch.with_columns(lists).filter(lists[0].list.len() > 0).explode(columns)

    return table.changed(explode)


def listed_cells(cells: pl.Series) -> pl.Series:
    """Each cell as a list, from a typed list, from JSON or Python's way of writing one, or from a|b."""
    if cells.dtype.is_nested():
        return pl.Series(cells.name, [_texts(cell or []) for cell in cells.to_list()], pl.List(pl.String))
    lists = [_texts(_parsed(cell)) if cell else [] for cell in text_of(cells)]
    return pl.Series(cells.name, lists, pl.List(pl.String))


def _parsed(cell: str) -> Any:
    for parse in (json.loads, ast.literal_eval) if cell.startswith(("[", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return cell.split("|")


def _texts(parts: Any) -> list[str | None]:
    return [_text(part) for part in (parts if isinstance(parts, list) else [parts])]


def _text(answer: Any) -> str | None:
    return (
        json.dumps(answer, default=str)
        if isinstance(answer, list | dict)
        else None
        if answer is None
        else str(answer)
    )


def _fitting(columns: Sequence[str], pattern: str) -> list[str]:
    fits = re.compile(pattern, re.IGNORECASE | re.DOTALL).fullmatch
    return [column for column in columns if fits(column)]


def _has_marks(table: InputTable, tool: Tool) -> bool:
    return bool(
        table.has_header and tool.marks and all(_fitting(table.columns[:500], mark) for mark in tool.marks)
    )


def _rows(table: InputTable) -> pl.Series:
    cells = table.head(2_000).drop(LINE)
    return cells.select(pl.concat_str(pl.all().fill_null(""), separator="\t")).to_series()


def _has_rows(table: InputTable, rows: pl.Series, tool: Tool) -> bool:
    if not tool.row or len(table.columns) != len(tool.headings.split(",")) or rows.is_empty():
        return False
    return (
        bool(_fitting([PurePath(table.name).name], tool.file))
        and rows.str.contains(f"^(?:{tool.row})$").all()
    )


def _headed(table: InputTable, headings: list[str]) -> InputTable:
    names = dict(zip(table.columns, headings, strict=True))
    return table.changed(
        lambda batch: batch.rename(names), columns=headings, has_header=True, is_headed_by_tool=True
    )


def _applied(table: InputTable, tool: Tool) -> InputTable:
    roles = {
        role: next(filter(None, (_fitting([*table.columns, FILE_NAME], one) for one in patterns)), [])
        for role, patterns in tool.roles.items()
    } | table.roles
    meant = {column for columns in roles.values() for column in columns}
    aside = [column for column in (*table.aside, *_fitting(table.columns, tool.aside)) if column not in meant]
    if marks := {
        one: cell for heading, cell in tool.left_out.items() for one in _fitting(table.columns, heading)
    }:
        table = _without_rows(table, marks, "rejected")
    return replace(table, tool=tool.name, roles=roles, aside=aside, is_wide=tool.is_wide, nouns=tool.nouns)


def _without_rows(table: InputTable, marks: Mapping[str, str], why: str) -> InputTable:
    """Less the rows whose cell under one of these columns fits its pattern."""

    def batches() -> Iterator[pl.DataFrame]:
        found: dict[str, list[str]] = {column: [] for column in marks}
        for batch in table.batches():
            for column, pattern in marks.items():
                cells = text_of(batch[column]).str.strip_chars()
                is_out = cells.str.contains(f"(?is)^(?:{pattern})$").fill_null(False)
                found[column] += cells.filter(is_out).to_list()
                batch = batch.filter(~is_out)
            if batch.height:
                yield batch
        for column, left in found.items():
            if left:
                table.skipped[why] = sum(map(len, found.values()))
                table.warn(
                    f"Left out {count(len(left), 'rows')} of {table.name} whose {column} is "
                    f"{' or '.join(map(quoted, sorted(set(left))[:3]))}."
                )

    return replace(table, batches=batches, is_changed=True)


def _by_question(
    table: InputTable, ids: tuple[str, str], answers_in: Callable[[dict[str, Any]], Answers]
) -> InputTable:
    """A row for each user and item that the rows hold, with a column for each question."""
    given = []
    for row in table.whole().iter_rows(named=True):
        try:
            given += [(*answers, row[LINE]) for answers in answers_in(row)]
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            raise table.bad_row(row[LINE], "it does not hold an answer for each question") from error
    if not given:
        raise InputError(f"{table.name} holds no answers.", "Export it again once some are in.")
    users, items, answers, lines = zip(*given, strict=True)
    questions = list({question: None for each in answers for question in each})
    columns = column_names([*ids, *questions], table.name)
    cells = [users, items, *([each.get(question) for each in answers] for question in questions)]
    frame = pl.DataFrame(
        dict(zip(columns, map(_texts, map(list, cells)), strict=True)), dict.fromkeys(columns, pl.String)
    )
    roles = {
        "user": columns[:1],
        "item": columns[1:2],
        "value": best_named(columns[2:], "value") or columns[2:],
    }
    return replace(
        table,
        columns=columns,
        batches=lambda: iter([frame.with_columns(pl.Series(LINE, lines))]),
        roles=roles,
    )


def _on_one_scale(table: InputTable, options: ImportOptions) -> InputTable:
    """A dump's values on different scales cannot be pooled, so only those on the commonest are read."""
    if "scale" not in table.columns:
        return table
    sizes = Counter(scale for batch in table.batches() for scale in text_of(batch["scale"]).drop_nulls())
    others = [pl.escape_regex(scale) for scale, _ in sizes.most_common()[1:]]
    return _without_rows(table, {"scale": "|".join(others)}, "other_scale") if others else table


def _potato(table: InputTable, options: ImportOptions) -> InputTable | None:
    """One answer is spread over a column for each label, or nested under `labels`."""
    if "labels" in table.columns:
        is_potato = table.head(20)["labels"].str.starts_with("{").any()
    else:
        is_potato = not first_named([name for name in table.columns if "." not in name], ROLES["value"])
    if not is_potato or (options.value in table.columns and options.value != "labels"):
        return None
    if table.head(200)["instance_id"].str.contains(r"^T\d+-\d+$").all():
        raise InputError(f"{table.name} holds answers to Curator's tasks.", "Give it to `curator collect`.")

    def answers_in(row: dict[str, Any]) -> Answers:
        ticks = json.loads(row.get("labels") or "{}")
        for column, cell in row.items() if "labels" not in row else ():
            question, dot, label = column.partition(".")
            if dot and cell is not None:
                ticks.setdefault(question, {})[label] = cell
        yield (
            row["user_id"],
            row["instance_id"],
            {question: _ticked(labels) for question, labels in ticks.items()},
        )

    return _by_question(table, ("user_id", "instance_id"), answers_in)


def _ticked(labels: dict[str, Any]) -> str | None:
    chosen = {label: str(cell) for label, cell in labels.items() if cell not in (None, False, "")}
    return "|".join(label if cell.lower() in _TICKED else cell for label, cell in chosen.items()) or None


def _label_studio(table: InputTable, options: ImportOptions) -> InputTable:
    """A skipped task can still hold a value, so it is given as a row with none."""

    def answers_in(row: dict[str, Any]) -> Answers:
        for one in json.loads(row["annotations"] or "[]"):
            who, results = one["completed_by"], [] if one.get("was_cancelled") else one["result"]
            answers = {result["from_name"]: result["value"] for result in results}
            yield who["id"] if isinstance(who, dict) else who, row["id"], answers

    return _by_question(table, ("annotator", "id"), answers_in)


def _argilla_records(table: InputTable, options: ImportOptions) -> InputTable:
    def answers_in(row: dict[str, Any]) -> Answers:
        by_user: dict[str, dict[str, Any]] = {}
        for question, responses in json.loads(row["responses"] or "{}").items():
            for response in responses:
                by_user.setdefault(response["user_id"], {})[question] = response["value"]
        return ((user, row["id"], answers) for user, answers in by_user.items())

    return _by_question(table, ("user_id", "id"), answers_in)


def _argilla_lists(table: InputTable, options: ImportOptions) -> InputTable:
    """Each question has its own lists of answers, users and states, so the others' are dropped."""
    questions = [column.removesuffix(".users") for column in _fitting(table.columns, r".*\.responses\.users")]
    named = table.column(options.value, "--value") if options.value is not None else None
    question = named if named in questions else one_column(table, questions, "value", "Give --value.")
    lists = [name for name in (f"{question}.users", question, f"{question}.status") if name in table.columns]
    kept = [column for column in table.columns if column in lists or ".responses" not in column]
    return exploded(table.changed(lambda batch: batch[[*kept, LINE]], columns=kept), lists)


def _qualtrics(table: InputTable, options: ImportOptions) -> InputTable | None:
    """Below the header come the questions' titles, and tags that tell the questions from the rest."""
    head = table.head(2)
    tagged = head.to_series(0).str.starts_with('{"ImportId"').arg_true()
    user = _fitting(table.columns, "response ?id")[0]
    has_titles = list(tagged) == [1] or bool(head.height and _fitting([head[user][0] or ""], "response ?id"))
    if not (has_titles or len(tagged)):
        return None if best_named(table.columns, "item") and options.layout != "wide" else table
    titles = {name: head[name][0] for name in table.columns if has_titles and head[name][0]}
    last, kept = head[LINE][tagged[0] if len(tagged) else 0], table.columns
    others = [
        name for name in kept if len(tagged) and not re.search(r'"(\d+_)?QID', head[name][tagged[0]] or "")
    ]
    return table.changed(lambda batch: batch.filter(pl.col(LINE) > last), titles=titles, aside=others)


_QUALTRICS = (
    r"(start|end|recorded) ?date|status|ip ?address|progress|duration \(in seconds\)|finished|recipient.*"
    r"|external ?reference|location ?(lat|long)itude|distribution ?channel|user ?language|response ?set"
)
_TURK = (
    "HIT(Type)?Id|Title|Description|Keywords|Reward|.*Time|.*InSeconds|MaxAssignments|Requester.*|Expiration"
    "|NumberOfSimilarHITs|Assignment.*|.*ApprovalRate|Approve|Reject"
)
_GENRES = (
    "unknown,Action,Adventure,Animation,Children's,Comedy,Crime,Documentary,Drama,Fantasy,Film-Noir,Horror,"
    "Musical,Mystery,Romance,Sci-Fi,Thriller,War,Western"
)

# fmt: off
TOOLS = (
    Tool("Mechanical Turk", ["Worker.?Id", r"HIT.?Id|AssignmentStatus|Answer\..*"],
         roles={"user": ["Worker.?Id"], "item": ["Input[._ ].*", "HIT.?Id"], "value": ["Answer[._ ].*"],
                "time": ["Submit.?Time"]},
         aside=_TURK, left_out={"Assignment.?Status": "Rejected", "Reject": ".+"}),
    Tool("Appen", ["_unit_id", "_worker_id"], roles={"user": ["_worker_id"], "item": ["_unit_id"]},
         aside="_.*|.*_gold(_reason)?", left_out={"_tainted": "true"}),
    Tool("Toloka", ["INPUT[:.].*", "OUTPUT[:.].*"],
         roles={"user": ["ASSIGNMENT.(worker|user)_id"], "item": ["INPUT[:.].*"], "value": ["OUTPUT[:.].*"],
                "time": ["ASSIGNMENT.submitted", "ASSIGNMENT.started"]},
         aside="(ASSIGNMENT|GOLDEN|HINT|ACCEPT)[:.].*",
         left_out={"ASSIGNMENT.status": "REJECTED|SKIPPED|EXPIRED"}),
    Tool("doccano", ["id", "text|data|filename", "label", "(?-i:Comments)"],
         roles={"user": ["user(name)?|annotator", FILE_NAME], "item": ["id"], "value": ["label"]},
         aside="Comments"),
    Tool("Prodigy", ["_task_hash", "answer"], aside="_.*|options|config", left_out={"answer": "ignore"},
         roles={"user": ["_annotator_id", "_session_id", FILE_NAME], "item": ["_task_hash"],
                "value": ["accept", "answer"], "time": ["_timestamp"]}),
    Tool("Argilla", [r".*\.responses", r".*\.responses\.users"], unpack=_argilla_lists,
         roles={"user": [r".*\.responses\.users"], "item": ["id"], "value": [r".*\.responses"]},
         aside=r"status|_server_id|.*\.(status|suggestion.*)", left_out={r".*\.status": "draft|discarded"}),
    Tool("Argilla", ["id", "fields", "responses"], unpack=_argilla_records),
    Tool("Label Studio", ["id", "data", "annotations"], unpack=_label_studio),
    Tool("Label Studio", ["annotation_id", "annotator"],
         aside="annotation_id|lead_time|updated_at|agreement"),
    Tool("Potato", ["(?-i:user_id)", "(?-i:instance_id)", r"labels|.*\..*"], unpack=_potato),
    Tool("Zooniverse", ["classification_id", "user_name", "subject_ids"],
         roles={"user": ["user_name"], "item": ["subject_ids"], "value": ["annotations"],
                "time": ["created_at"]},
         aside=".*"),
    Tool("Amazon reviews", ["reviewerID", "asin", "overall"],
         roles={"value": ["overall"], "time": ["unixReviewTime"]}, aside="(?!reviewerID|asin).*"),
    Tool("Curator", ["user", "item", "source", "line", "task_id", "round"], unpack=_on_one_scale,
         aside="scale|source|line|task_id|round"),
    Tool("Polis", ["comment-id", "voter-id", "vote"], aside="datetime|important"),
    Tool("Polis", ["participant", "n-votes", "n-agree"], is_wide=True, nouns=("voters", "comments"),
         roles={"user": ["participant"]}, aside="xid|group-id|n-(comments|votes|agree|disagree)"),
    Tool("Qualtrics", ["response ?id", _QUALTRICS], unpack=_qualtrics, is_wide=True,
         roles={"user": ["response ?id"]}, aside=_QUALTRICS),
    Tool("Microsoft Forms", ["id", "start time", "completion time"], is_wide=True, roles={"user": ["id"]},
         aside="(start|completion|last modified|grade posted) time|email|name|language"
               "|total points|quiz feedback|(points|feedback) - .*"),
    Tool("Google Forms", ["timestamp", r".* \[score\]"], is_wide=True,
         aside=r"total score|.* \[(score|feedback)\]"),
    Tool("PyTerrier", ["qid", "docid", "docno"], aside="docid|query"),
    Tool("TREC", ["q(uery)?[-_]?id|query", "doc([-_]?id|no)", "rel"], roles={"value": ["rel"]}),
    Tool("TREC", row=rf"\S+\t([Qq]?0|(?i:iter))\t\S+\t\d+\t{_NUMBER}\t\S+", aside="Q0|run",
         headings="query,Q0,document,rank,score,run", roles={"value": ["score"]}),
    Tool("TREC", row=r"\S+\tQ?0\t\S+\t-?\d\d?(\.0)?", aside="iteration",
         headings="query,iteration,document,relevance"),
    Tool("TREC", row=rf"\S+\t(Q0|{_NUMBER})\t\S+\t-?\d\d?(\.0)?", file=".*qrel.*", aside="iteration",
         headings="query,iteration,document,relevance"),
    Tool("MovieLens", row=r"\d+\t[^\t]+\t[^\t]*\t\t[^\t]*(\t[01]){19}", aside="video release date",
         headings=f"movie,title,release date,video release date,url,{_GENRES}"),
    Tool("MovieLens", row=r"\d+\t[^\t]+\(\d{4}\)\t[A-Za-z|' ()-]*", file=r"movies\.dat.*",
         headings="movie,title,genres"),
    Tool("MovieLens", row=r"\d+\t\d+\t[MF]\t[a-z]+\t\w+", headings="user,age,gender,occupation,zip"),
    Tool("MovieLens", row=r"\d+\t[MF]\t\d+\t\d+\t[\d-]+", file=r"users\.dat.*",
         headings="user,gender,age,occupation,zip"),
)
# fmt: on
