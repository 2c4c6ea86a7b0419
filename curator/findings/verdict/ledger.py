"""Entering a look at a test in the project's record, and telling new models from those judged before."""

import zlib
from contextlib import suppress

import numpy as np

from curator.compute.graph.sample import SIDES, Floats, Ints
from curator.compute.sampling.looks import Look, LookRecord, due_by
from curator.data.predictions.cells import cells_of, found_in
from curator.errors import StoreError
from curator.findings.verdict.random_test import RandomTest
from curator.store import verdicts
from curator.store.database import Connection, Database
from curator.store.verdicts import StoredLook

_SAMPLED_CELLS = 1000
# A file continues an earlier test if it holds this share of that one's cells.
_SAME_TEST = 0.8


def look_at(database: Database, test: RandomTest, scores: Floats, counts: bool) -> tuple[LookRecord, Ints]:
    """The test's looks with this one, and the look at which each model was first judged.

    `scores` is by (model, asked cell). A look `counts` if it could settle anything. A test set from a file
    has a lasting record only in a project file.
    """
    if counts:
        with suppress(StoreError), database.writing() as connection:
            history, firsts, look = _with_present(connection, test, scores)
            if look.predictions.size or history.looks[-1] not in _without_models(history.looks[:-1]):
                verdicts.save_look(connection, test.test_id, look)
            return LookRecord(history.looks, history.promised, bool(test.planned or database.path)), firsts
    with database.reading() as connection:
        history, firsts, _ = _with_present(connection, test, scores)
    return LookRecord(history.looks, history.promised, is_recorded=not counts), firsts


def _without_models(looks: tuple[Look, ...]) -> list[Look]:
    return [Look(look.answers, look.due) for look in looks]


def _with_present(
    connection: Connection, test: RandomTest, scores: Floats
) -> tuple[LookRecord, Ints, StoredLook]:
    cells, answers = _hashed(test), int(test.answered.sum())
    order = np.argsort(cells)
    cells, scores = cells[order], scores[:, order]
    earlier, promised = verdicts.looks_at(connection, test.test_id), None
    if test.planned:
        due, promised = test.planned.due, test.planned.promised_looks
    else:
        # Nothing says how large a file will grow, so each size is the end of a round.
        earlier = [look for look in earlier if found_in(look.cells, cells)[1].mean() >= _SAME_TEST]
        due = due_by(len({look.answers for look in earlier if look.answers < answers}) + 1)
    firsts = np.full(len(scores), len(earlier))
    for number, look in enumerate(earlier):
        places, is_there = found_in(look.cells, cells)
        now = scores[:, places[is_there]].astype(np.float32)
        for known in look.predictions[:, is_there]:
            waiting = np.flatnonzero(firsts == len(earlier))
            firsts[waiting[_same(now[waiting], known)][:1]] = number
    sampled = np.flatnonzero(~np.isnan(scores).all(axis=0))[:_SAMPLED_CELLS]
    present = StoredLook(answers, due, cells[sampled], scores[firsts == len(earlier)][:, sampled])
    looks = tuple(Look(look.answers, look.due, len(look.predictions)) for look in (*earlier, present))
    return LookRecord(looks, promised), firsts, present


def _same(predictions: Floats, known: Floats) -> np.ndarray:
    """A model is known by what it predicts, since a file's name says nothing of what is in it now."""
    is_compared = ~np.isnan(predictions + known)
    is_close = np.isclose(predictions, known, rtol=1e-5, atol=0)
    return np.asarray((is_close | ~is_compared).all(axis=1) & is_compared.any(axis=1))


def _hashed(test: RandomTest) -> Ints:
    """A number for each asked cell that depends only on its ids, and sorts the cells at random."""
    ends = []
    for side, rows in zip(SIDES, cells_of(test.keys), strict=True):
        distinct, places = np.unique(rows, return_inverse=True)
        codes = [zlib.crc32(name.encode()) for name in test.cells.ids[side].gather(distinct)]
        ends.append(np.array(codes, np.uint64)[places])
    return ((ends[0] << np.uint64(32) | ends[1]) * np.uint64(0x9E3779B97F4A7C15)).view(np.int64)
