"""A verdict in plain words, and as tables of text for any front end."""

import math
from collections.abc import Iterator
from typing import Any

from curator.compute.sampling import FEWEST_ANSWERS, FEWEST_PEOPLE
from curator.text import count, percent, some

Figures = dict[str, Any]
_DRAWN = {
    "planned": "to a planned random test",
    "uniform": "drawn uniformly at random",
    "per-user": "drawn at random for each user",
    "given": "weighted by their propensities",
}


def parts_of(figures: Figures) -> Iterator[tuple[str, str, Figures]]:
    """Each part's kind (all, core or group), its name and its figures."""
    yield "all", "all", figures
    if core := figures["core"]:
        yield from (("core", f"{half} the core", core[half]) for half in ("inside", "outside"))
    yield from (("group", name, own) for name, own in figures["groups"].items())


def written(own: Figures, key: str) -> tuple[str, str]:
    """A figure and its interval, to the digits that the interval's width supports."""
    value, low, high = own[key], own["low"], own["high"]
    if value is None or low is None:
        return "-" if value is None else f"{value:.3g}", "-"
    digits = min(max(1 - math.floor(math.log10(high - low)), 0), 12) if high > low else 4
    return f"{value:z,.{digits}f}", f"{low:z,.{digits}f} to {high:z,.{digits}f}"


def outcome(pair: Figures) -> str:
    if pair["settled"]:
        return f"{pair['better']} is better"
    if pair["low"] is None:
        return "no interval"
    return "the same" if pair["low"] == pair["high"] else "not settled"


def headlines(figures: Figures) -> list[str]:
    """The best model against each other one, or a lone model's figure."""
    models = {name: own for name, own in figures["models"].items() if own["estimate"] is not None}
    if not models:
        why = (
            "None of them lies in a model's list"
            if figures["answers"]
            else "Bring them in with `curator collect`"
        )
        return [f"There are no answers to judge by, of {count(figures['asked'], 'tasks')}. {why}."]
    if figures["too_few"]:
        return [
            f"Nothing can be said from {count(figures['answers_used'], 'answers')}: "
            f"{_too_few(figures['too_few'])}."
        ]
    best = (max if figures["higher_is_better"] else min)(models, key=lambda name: models[name]["estimate"])
    pairs = [
        pair for pair in figures["pairs"] if best in (pair["a"], pair["b"]) and pair["difference"] is not None
    ]
    estimate, interval = written(models[best], "estimate")
    alone = f"The {figures['measure']} of {best} is {estimate} ({_level(figures)} interval {interval})."
    return [_comparison(figures, pair, best) for pair in pairs] or [alone]


def sentences_of(figures: Figures) -> list[str]:
    return [
        *headlines(figures),
        *_passive(figures),
        *_warnings(figures),
        *_parts(figures),
        *_grounds(figures),
    ]


def _level(figures: Figures) -> str:
    return f"{100 * figures['level']:g}%"


def _too_few(what: str) -> str:
    if what == "answers":
        return f"an interval needs at least {FEWEST_ANSWERS} answers"
    return f"an interval needs answers from at least {FEWEST_PEOPLE} people when they come and go whole"


def _comparison(figures: Figures, pair: Figures, best: str) -> str:
    other = pair["b"] if pair["a"] == best else pair["a"]
    if pair["low"] is None:
        return (
            f"{best} and {other} do not differ on any answered cell, so the answers cannot tell them apart."
        )
    if pair["low"] == pair["high"] == 0:
        return f"{best} and {other} have the same {figures['measure']}."
    low, high = (pair["low"], pair["high"]) if pair["difference"] >= 0 else (-pair["high"], -pair["low"])
    gap, interval = written({"gap": abs(pair["difference"]), "low": low, "high": high}, "gap")
    lead = f"{figures['measure']} is {'higher' if figures['higher_is_better'] else 'lower'} by {gap}"
    lead += f" ({_level(figures)} interval {interval})"
    if pair["settled"]:
        return f"{best} is better than {other}: its {lead}."
    text = f"It is not settled whether {best} or {other} is better. For {best} the {lead}"
    text += ", which is too little among so many pairs and looks." if low > 0 else "."
    if more := pair["more_answers"]:
        text += f" About {count(more, 'more answers')} would settle it, if the difference is as it looks."
    return text


def _passive(figures: Figures) -> Iterator[str]:
    claims = {
        name: own["passive"] for name, own in figures["models"].items() if own.get("passive") is not None
    }
    if len(claims) > 1:
        picked = (max if figures["higher_is_better"] else min)(claims, key=claims.__getitem__)
        settled = [pair for pair in figures["pairs"] if pair["settled"]]
        is_beaten = any(picked in (pair["a"], pair["b"]) and picked != pair["better"] for pair in settled)
        wrong = sum(pair["passive"] * pair["difference"] < 0 for pair in settled)
        text = f"The passive test picks {picked}" + (", which is the wrong model." if is_beaten else ".")
        yield text + (
            f" It has {wrong} of the {len(settled)} settled pairs the wrong way round."
            if wrong and len(claims) > 2
            else ""
        )
    for name, claim in claims.items():
        own = figures["models"][name]
        if (
            own["low"] is not None
            and not own["low"] <= claim <= own["high"]
            and (len(claims) == 1 or name == picked)
        ):
            truth = written(own, "estimate")[1]
            yield f"For {name} the passive test claimed {claim:.3g}, and the truth is {truth}."


def _warnings(figures: Figures) -> Iterator[str]:
    for name, own in figures["models"].items():
        if own["not_judged"]:
            yield f"{name} is not judged: {own['not_judged']}"
        if own["looks_trained"]:
            yield (
                f"Warning: {name} looks trained on the test's answers, and if so its figures flatter it. "
                "Train it without them: `curator dump --part train` writes the rest."
            )


def _parts(figures: Figures) -> Iterator[str]:
    parts = list(parts_of(figures))[1:] if not figures["too_few"] else []
    for _, name, own in parts:
        for pair, overall in zip(own["pairs"], figures["pairs"], strict=True):
            if pair["settled"] and pair["difference"] * overall["difference"] < 0:
                worse = pair["b"] if pair["better"] == pair["a"] else pair["a"]
                yield f"For {name} the order is the other way round: {pair['better']} is better than {worse}."
    if silent := [name for _, name, own in parts if not own["answers"]]:
        yield f"No answers, so no verdict, for: {some(silent)}."
    for what in ("answers", "people"):
        if thin := [name for _, name, own in parts if own["answers"] and own["too_few"] == what]:
            yield f"No interval for {some(thin)}: {_too_few(what)}."


def _grounds(figures: Figures) -> Iterator[str]:
    text = f"This rests on {count(figures['answers'], 'answers')} {_DRAWN[figures['design']]}."
    if frame := figures["frame"]:
        text += (
            " It speaks for "
            f"{'about ' * bool(frame['candidates'])}{count(frame['cells'], 'unobserved cells')}, "
            f"and not for the other {percent(frame['outside_share'])} of the domain."
        )
    yield text + (f" The core is that of rank {figures['core']['rank']}." if figures["core"] else "")
    if figures["relevant"] is not None:
        lists = "among the test's own rows" if figures["among_tested"] else "among those cells"
        yield f"Values from {figures['relevant']:g} up are relevant, and each list is ranked {lists}."
    if figures["answers_used"] < figures["answers"]:
        yield f"Only answers in some model's list count: {figures['answers_used']:,} so far."
    yield from figures["notes"]
    if figures["answers"] < figures["asked"] and not figures["too_few"]:
        yield _whatever_is_missing(figures)


def _whatever_is_missing(figures: Figures) -> str:
    pairs = [pair for pair in figures["pairs"] if pair["low"] is not None]
    key, shown = (
        ("difference", pairs)
        if pairs
        else ("estimate", [own for own in figures["models"].values() if own["low"] is not None])
    )
    if not shown or shown[0]["lowest"] is None:
        return "Predict the unanswered tasks too, for a range that needs no such assumption."
    if len(shown) > 1:
        sure = sum(pair["lowest"] > 0 or pair["highest"] < 0 for pair in pairs)
        return f"Whatever the missing answers were, {sure} of the {len(pairs)} pairs keep their order."
    ends = {key: shown[0][key], "low": shown[0]["lowest"], "high": shown[0]["highest"]}
    what = f"{pairs[0]['a']} less {pairs[0]['b']}" if pairs else f"the {figures['measure']}"
    return f"Whatever the missing answers were, {what} lies from {written(ends, key)[1]}."
