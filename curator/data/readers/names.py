"""The header names that are known, and the nouns that they suggest."""

import re
from collections.abc import Iterable

USER_NOUNS = {
    "user": "users", "voter": "voters", "participant": "participants", "worker": "workers",
    "annotator": "annotators", "rater": "raters", "reviewer": "reviewers", "reader": "readers",
    "customer": "customers", "respondent": "respondents", "student": "students", "member": "members",
    "listener": "listeners", "viewer": "viewers", "player": "players", "judge": "judges",
    "labeler": "labelers", "labeller": "labellers", "coder": "coders", "volunteer": "volunteers",
    "performer": "performers", "visitor": "visitors", "client": "clients", "person": "people",
    "uid": "users", "username": "users", "assessor": "assessors", "evaluator": "evaluators",
    "grader": "graders",
}  # fmt: skip
ITEM_NOUNS = {
    "item": "items", "movie": "movies", "film": "films", "book": "books", "isbn": "books",
    "product": "products", "asin": "products", "parentasin": "products", "song": "songs", "track": "tracks",
    "artist": "artists", "joke": "jokes", "article": "articles", "business": "businesses", "game": "games",
    "recipe": "recipes", "venue": "venues", "anime": "items", "iid": "items", "instance": "items",
    "example": "examples", "question": "questions", "statement": "statements", "document": "documents",
    "video": "videos", "task": "items", "image": "images", "photo": "photos", "tweet": "tweets",
    "doc": "documents", "docno": "documents", "passage": "passages", "corpus": "documents",
    "stimulus": "items", "comment": "comments",
}  # fmt: skip

QUANTITIES = (
    "rating", "vote", "score", "stars", "overall", "grade", "relevance", "weight", "count", "plays",
    "playcount",
)  # fmt: skip
CLASSES = ("label", "answer", "response", "class", "annotation")

# Earlier names win: a Polis export has both `timestamp` and `datetime`.
ROLES = {
    "user": (
        *USER_NOUNS, "subject", "head", "source", "src", "from", "fromnode", "node1", "entity1",
        "query", "qid",
    ),
    "item": (
        *ITEM_NOUNS, "object", "tail", "target", "dst", "to", "tonode", "node2", "entity2", "pid", "unit",
    ),
    "value": ("value", *QUANTITIES[:4], *CLASSES, *QUANTITIES[4:]),
    "time": (
        "timestamp", "time", "datetime", "date", "ts", "unixtime", "unixreviewtime", "createdat", "ratedat",
        "created",
    ),
    "predicate": ("predicate", "relation", "relationship", "rel", "edgetype"),
}  # fmt: skip
# These often mean something else, so they give way to any other name for their role.
WEAK = {
    *ROLES["user"][len(USER_NOUNS) :], *ROLES["item"][len(ITEM_NOUNS) :], "username", "comment", "parentasin",
    "weight", "count", "plays", "playcount", "overall",
}  # fmt: skip
LABELS = ("label", "title", "name", "commentbody", "text", "body")

# Cells that stand for "no value". They are never read that way in a column of ids.
NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "<na>", "\\n", "-", "–", "—", "?")

# What a spreadsheet shows for a formula that has failed, by calamine's name for it.
SHEET_ERRORS = {
    "Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!",
    "Value": "#VALUE!",
}  # fmt: skip

_ONE_OF_THE_PEOPLE = re.compile(
    rf"(?i:{'|'.join(USER_NOUNS)}|ann|annot|expert)([ _.-]*\d+|[ _.-][A-Za-z]|[A-Z])"
    rf"(?i:[ _.-]({'|'.join((*CLASSES, *QUANTITIES))}))?"
)
_LIST_HEADINGS = ("id", "email", "emailaddress", "url", "filename", "sentence", "prompt")
_KNOWN = {*(name for names in ROLES.values() for name in names), *LABELS, *_LIST_HEADINGS}


def plain(name: str) -> str:
    """A name without its letter case, punctuation or RecBole type: `User_ID:token` is `userid`."""
    return re.sub(r"[\W_]+", "", untyped(name).casefold())


def snaked(name: str) -> str:
    """Its words in lower case: `predictedRating` is `predicted_rating`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", untyped(name)).casefold()))


def untyped(name: str) -> str:
    return re.sub(r":(token|float)(_seq)?$", "", name.strip())


def stem(name: str) -> str:
    """The known name in `movieId`, `Users` or `Book-Rating`, else the plain name."""
    bare = plain(re.sub(r"(?i)^col_", "", name))
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", re.sub(r"\(.*\)", "", untyped(name)))
    last = words[-1].casefold() if words else ""
    candidates = (
        bare,
        re.sub(r"(ids?|idx|index|key|no|number|s)$", "", bare),
        bare.removeprefix("id"),
        last if last in (*ROLES["value"][:5], *ROLES["time"][:4], "title") else "",
    )
    return next((candidate for candidate in candidates if candidate in _KNOWN), bare)


def names_side(name: str, side: str) -> bool:
    """Whether a heading is a word for users, or for items, as `voter-id` and `movieId` are."""
    return noun_of(name, side) is not None


def is_numbered_person(name: str) -> bool:
    """As `annotator_1` and `Rater B` are."""
    return _ONE_OF_THE_PEOPLE.fullmatch(name) is not None


def noun_of(name: str, side: str) -> str | None:
    return (USER_NOUNS if side == "users" else ITEM_NOUNS).get(stem(name))


def is_known(name: str) -> bool:
    return len(name) < 40 and stem(name) in _KNOWN


def first_named(columns: Iterable[str], names: Iterable[str]) -> str | None:
    """The column with the earliest of these names. `rating` wins over `mean_rating`."""
    ranks = {name: rank for rank, name in reversed(list(enumerate(names)))}
    found = [column for column in columns if stem(column) in ranks]
    return min(
        found,
        key=lambda column: (not plain(column).startswith(stem(column)), ranks[stem(column)]),
        default=None,
    )


def best_named(columns: Iterable[str], role: str) -> list[str]:
    """The columns with the best claim to a role: its own name, else a strong one, else a weak one."""

    def claim(column: str) -> tuple[bool, bool, bool]:
        return (
            not plain(column).removeprefix("col").startswith(stem(column)),
            stem(column) != role,
            stem(column) in WEAK,
        )

    found = sorted(
        (one for one in columns if stem(one) in ROLES[role]), key=lambda one: ROLES[role].index(stem(one))
    )
    best = min(map(claim, found), default=None)
    return [column for column in found if claim(column) == best]


def is_index(name: str) -> bool:
    """Whether this is what pandas, Polars or R call the row numbers that they save."""
    return name == "#1" or plain(name) in ("", "unnamed0", "index", "indexlevel0", "row", "rownr", "rowid")
