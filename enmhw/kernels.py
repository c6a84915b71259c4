"""Compiles with Numba, and keeps the machine code in the user's cache folder.

Numba's own cache would write into site-packages, miss edits to the helpers that a kernel inlines, and fail on
a full disk. Its index can also point at the wrong code after two processes have compiled at once.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib.resources import files as package_folder
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from enmhw import files
from enmhw.errors import InputError
from enmhw.progress import aside, log

Function = TypeVar("Function", bound=Callable[..., Any])


def njit(function: Function, **options: Any) -> Function:
    dispatcher: Any = numba.njit(function, **options)
    dispatcher._cache = _cache_for(function)
    return dispatcher  # type: ignore[no-any-return]


def cfunc(function: Callable[..., Any], signature: Any, **options: Any) -> Any:
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, options)
    compiled._cache = _cache_for(function)
    compiled.compile()
    return compiled


class _Cache(NullCache):  # type: ignore[misc]
    """One whole file for each signature and processor. It starts with a digest of its sources and itself."""

    def __init__(self, folder: Path, function: Callable[..., Any], sources: bytes) -> None:
        self._folder, self._function, self._sources = folder, function, sources

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's whole library takes 0.4 s to load. A user's code may call on it; ours only needs memory.
        if self._function.__module__.startswith("enmhw."):
            rtsys.initialize(context)
        else:
            context.refresh()
        with suppress(InputError):
            seal, _, code = files.read_bytes(self._path(signature, context.codegen())).partition(b"\n")
            if seal == self._seal(code):
                return CompileResult._rebuild(context, *pickle.loads(code))
        aside("compiling kernels, which later commands will reuse")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        aside(None)
        if not compiled.library.has_dynamic_globals:  # addresses, which hold for this process only
            code = serialize.dumps(compiled._reduce())
            try:
                files.write(self._path(signature, compiled.codegen), self._seal(code) + b"\n" + code)
            except InputError:
                _say_unwritable(self._folder)

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self._sources + code).hexdigest().encode()

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = inspect.getfile(self._function), self._function.__qualname__
        key = repr((function, signature, codegen.magic_tuple(), sys.implementation.cache_tag))
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def _cache_for(function: Any) -> Any:
    """A kernel is compiled again once its file, a neighbour of that file, the simulator or Numba changes."""
    file = Path(inspect.getfile(function))
    with suppress(OSError, RuntimeError):  # a notebook's cell has no file, and a service may have no home
        folder = Path(numba.config.CACHE_DIR or user_cache_path("enmhw", appauthor=False).expanduser())
        own = _digest([file, *file.parent.glob("*.py")]), function.__code__.co_firstlineno
        if not function.__closure__:  # its values would be compiled in
            return _Cache(folder, function, repr((own, _shared_sources())).encode())
    return NullCache()


@cache
def _shared_sources() -> tuple[str, str]:
    network = Path(__file__).with_name("network.py")  # which numbers the activations
    return numba.__version__, _digest([network, *Path(str(package_folder("enmhw.sim"))).rglob("*.py")])


def _digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(paths))).hexdigest()


@cache
def _say_unwritable(folder: Path) -> None:
    log.warning(f"cannot write to {folder}, so each command compiles its kernels anew. Set NUMBA_CACHE_DIR.")
