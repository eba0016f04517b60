"""The one way this package compiles a function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from sksurv_lite._core.kernel_cache import KernelCache
from sksurv_lite._core.typing import Array


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile `function` on its first call, and cache the result where a folder is writable.

    Pass it any large array that it fills. NumPy asks for huge pages and Numba does not, so the same
    array takes several times as long to map inside a kernel.
    """
    jit: Any = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    dispatcher = jit(**options)(function)
    dispatcher._cache = KernelCache(function, options)
    return dispatcher


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel whose sums may be reordered, so that they use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def read_only(array: Array) -> Array:
    """View a caller's array as read-only, so that a kernel compiles once for either kind."""
    view = array.view()
    view.flags.writeable = False
    return view
