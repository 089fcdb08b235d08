"""The compilation of a loop by Numba. Import it lazily, as Numba is slow to load."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from inspect import isfunction, unwrap
from pathlib import Path
from typing import Any
from zlib import crc32

from llvmlite.binding import add_symbol
from numba import njit, types
from numba.extending import get_cython_function_address, register_jitable

OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}


def link_routine(library: str, name: str, argument_count: int) -> Any:
    """Return SciPy's "blas" or "lapack" routine `name`, which a loop calls with pointers."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    add_symbol(symbol := f"svmrates_{name}", address)  # Unlike an address, a symbol can be cached.
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * argument_count))


def compile_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function`, which compiled loops may call."""
    return register_jitable(**OPTIONS)(function)


def compile_leaf(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a helper that neither allocates nor returns arrays, and so counts no references."""
    return register_jitable(_nrt=False, **OPTIONS)(function)


def _hash_sources(function: Callable[..., Any]) -> int:
    """Return a checksum of the files and the constants of `function` and of all that it calls."""
    pending, files, constants = [function], set(), []
    for current in pending:
        for value in map(current.__globals__.get, current.__code__.co_names):
            if isinstance(value, int | float):
                constants.append(value)
            elif callable(value) and isfunction(helper := unwrap(value)) and helper not in pending:
                pending.append(helper)
        files.add(Path(current.__code__.co_filename))
    return crc32(b"".join(map(Path.read_bytes, sorted(files))) + repr(constants).encode())


def compile_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` compiled, with a disk cache for as long as that can be read and written.

    It must return no array: Numba can crash on converting one while an interrupt is pending.
    """
    # Numba checks only the loop's own file for changes, but names the cache after the loop.
    function.__qualname__ = f"{function.__name__}_{_hash_sources(function):x}"
    compile_function = njit(nogil=True, **OPTIONS)
    dispatcher = compile_function(function)
    with suppress(RuntimeError):  # No cache directory is writable.
        dispatcher.enable_caching()

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal dispatcher
        try:
            return dispatcher(*arguments)
        except OSError, EOFError, pickle.UnpicklingError:  # The cache fails before the call runs.
            dispatcher = compile_function(function)
            return dispatcher(*arguments)

    return call
