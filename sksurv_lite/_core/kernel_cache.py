"""A disk cache for compiled kernels that is never stale and never stops a fit.

Numba's own cache misses a change to a callee in another file, and one damaged or outdated index
file makes every later call fail. Here there is no index: each compiled version has a file of its
own, named by a digest of all that went into it.
"""

import hashlib
import inspect
import os
import pickle
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import is_jitted


class KernelCache(FunctionCache):
    """The compiled versions of one function, in the folder that Numba chooses."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    @cached_property
    def _impl(self) -> Any:
        """Numba's finder of a writable folder. It tries the disk, so an import does not call it."""
        return self._impl_class(self._function)

    @property
    def cache_path(self) -> str:
        """The folder."""
        return self._impl.locator.get_cache_path()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the version for these argument types, or None to have it compiled."""
        target_context.refresh()
        with suppress(Exception):  # unpickling a damaged file can raise anything
            saved = self._path(sig, target_context.codegen()).read_bytes()
            return self._impl.rebuild(target_context, pickle.loads(saved))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep a version if the disk allows. Other processes see all of it or none."""
        with suppress(OSError, RuntimeError):  # the latter if no folder is writable
            if self._impl.check_cachable(data):
                self._impl.locator.ensure_cache_path()
                path = self._path(sig, data.codegen)
                draft = path.with_suffix(f".{uuid.uuid4().hex}")
                draft.write_bytes(dumps(self._impl.reduce(data)))
                os.replace(draft, path)

    def flush(self) -> None:
        """Forget nothing, since no file can be stale."""

    def _path(self, signature: Any, codegen: Any) -> Path:
        options = {k: sorted(v) if isinstance(v, set) else v for k, v in self._options.items()}
        parts = numba.__version__, codegen.magic_tuple(), options, [*_describe_types(signature)]
        digest = hashlib.sha256(f"{parts}{_fingerprint(self._function)}".encode()).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest[:24]}.nbc")


def _describe_types(types: Any) -> Iterator[Any]:
    """Yield the argument types, with the fields of named tuples, which Numba's names leave out."""
    for member in types:
        yield str(member), getattr(member, "fields", None)
        if isinstance(member, numba.types.BaseTuple):
            yield from _describe_types(member)


@cache
def _fingerprint(function: Any) -> str:
    """Digest the code of a kernel, the constants that it reads and the kernels that it calls."""
    digest = hashlib.sha256()
    for code in _nested_code(function.__code__):
        constants = [value for value in code.co_consts if not inspect.iscode(value)]
        digest.update(code.co_code + repr((code.co_names, constants)).encode())
        for name in code.co_names:
            digest.update(_describe_global(function.__globals__.get(name), function))
    digest.update(repr(function.__defaults__).encode())
    return digest.hexdigest()


def _nested_code(code: Any) -> Iterator[Any]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _nested_code(inner)


def _describe_global(value: Any, caller: Any) -> bytes:
    if is_jitted(value):
        return b"" if value.py_func is caller else _fingerprint(value.py_func).encode()
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if callable(value) or inspect.ismodule(value):
        return repr((getattr(value, "__name__", None), getattr(value, "_fields", None))).encode()
    return repr(value).encode()
