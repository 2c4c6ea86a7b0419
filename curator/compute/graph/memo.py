"""Results kept for as long as the graph or snapshot that they were computed from."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])
KEPT = 8


def remembered(compute: Function) -> Function:
    """Cache the last few results per first argument, to which no result may refer."""
    memos: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()

    @functools.wraps(compute)
    def recall(owner: Any, *arguments: Hashable) -> Any:
        memo = memos.get(owner, {})
        if arguments not in memo:
            # A new dictionary, because another thread may be reading the old one.
            memo = dict([*list(memo.items())[1 - KEPT :], (arguments, compute(owner, *arguments))])
            memos[owner] = memo
        return memo[arguments]

    return cast(Function, recall)
