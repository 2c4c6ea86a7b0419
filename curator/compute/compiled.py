"""Numba's `njit` for loops that are cached on disk, and load from there quickly."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Loop = TypeVar("Loop", bound=Callable[..., Any])


class _ReadyCache(FunctionCache):
    """Numba would first import its whole compiler, and SciPy. Compiled code needs only the runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def compiled(**options: Any) -> Callable[[Loop], Loop]:
    """The loop gives up Python's lock while it runs. It may not use strings, sets, dictionaries or BLAS.

    One whose name begins with "_" is only for other loops, which saves compiling a way in from Python.
    """

    def compile_on_first_call(function: Loop) -> Loop:
        is_inner = function.__name__.startswith("_")
        flags: Any = options | {"nogil": True, "no_cfunc_wrapper": True, "no_cpython_wrapper": is_inner}
        loop: Any = njit(**flags)(function)
        if loop is not function:  # as it is under NUMBA_DISABLE_JIT
            loop._cache = _ReadyCache(function)
        return cast(Loop, loop)

    return compile_on_first_call
