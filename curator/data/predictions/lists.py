"""Each person's top K cells, by a model's scores."""

from collections.abc import Callable, Iterable

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask, distinct
from curator.data.predictions.cells import cells_of, found_in, keys_of
from curator.data.predictions.frames import CandidateCells, CellFrame
from curator.data.predictions.measures import TopK
from curator.data.predictions.models import Predictor, TablePredictor

_BLOCK_CELLS = 1 << 22


def places_in_lists(keys: Ints, scores: Floats) -> Ints:
    """Each cell's place from 0 among its user's scored cells. A tie goes to the earlier item."""
    order = np.lexsort((-scores, keys >> 32))
    users = keys[order] >> 32
    places = np.empty(len(keys), np.int64)
    places[order] = np.arange(len(keys)) - np.searchsorted(users, users)
    return np.where(np.isnan(scores), np.iinfo(np.int32).max, places)


def list_weights(measure: TopK, keys: Ints, scores: Floats) -> Floats:
    """A row for each row of scores."""
    return np.array([measure.weights(places_in_lists(keys, row)) for row in scores]).reshape(scores.shape)


def weights_among(measure: TopK, keys: Ints, truths: Floats, scores: Floats) -> Floats:
    """Like `list_weights`, where a person's list is only these cells, all of which have an answer."""
    return list_weights(measure, keys, scores) / measure.divisors(keys >> 32, truths)


def lacks_place(keys: Ints, scores: Floats, top: int) -> Mask:
    """The cells with no score that might be in a top K. A model may list only each person's best."""
    users, is_missing = keys >> 32, np.isnan(scores)
    return is_missing & (np.bincount(users, ~is_missing)[users] < top)


def has_list(keys: Ints, scores: Floats, top: int, lists: Iterable[Ints]) -> bool:
    """Whether a model's top K among these cells is one of the lists that they were gathered from."""
    own = keys[places_in_lists(keys, scores) < top]
    return any(found_in(listed, own)[1].all() for listed in lists)


def top_cells(models: Iterable[Predictor], frame: CellFrame, top: int, check: Callable[[], None]) -> Ints:
    """The cells of the frame that are in some model's top K."""
    found = [np.zeros(0, np.int64)]
    for model in models:
        for keys in _contenders(model, frame, top):
            check()
            found.append(keys[places_in_lists(keys, model.at(keys)) < top])
    return distinct(np.concatenate(found))


def _contenders(model: Predictor, frame: CellFrame, top: int) -> Iterable[Ints]:
    if isinstance(model, TablePredictor):
        yield frame.among(CandidateCells.listing(model.keys)).keys
        return
    asked, width = np.flatnonzero(frame.block[0]), frame.cells.shape[1]
    items, size = np.arange(width), max(1, _BLOCK_CELLS // width)
    for users in (asked[start : start + size] for start in range(0, len(asked), size)):
        scores = model.for_users(users)
        if frame.cells.kind == "bipartite" and frame.eligible.all():
            scores[:, ~frame.block[1]] = -np.inf
            barred = frame.barred[
                slice(*np.searchsorted(frame.barred, [users[0] << 32, users[-1] + 1 << 32]))
            ]
            theirs, columns = cells_of(barred[frame.block[0][barred >> 32]])
            scores[np.searchsorted(users, theirs), columns] = -np.inf
        else:
            scores[~frame.holds(keys_of(users[:, None], items).ravel()).reshape(scores.shape)] = -np.inf
        scores[np.isnan(scores)] = -np.inf
        least = np.partition(scores, max(width - top, 0), axis=1)[:, max(width - top, 0), None]
        rows, columns = np.nonzero(scores >= least.clip(np.finfo(scores.dtype).min))
        yield keys_of(users[rows], columns)
