"""Runs a user's Python file, and finds the task in it."""

import hashlib
import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from enmhw import files
from enmhw.errors import InputError, quoted, suggestion
from enmhw.sim.blame import blamed
from enmhw.sim.task import Task


def task_class(path: str, name: str) -> type[Task]:
    source = files.read_text(path)
    with blamed(path):
        module = _module(Path(path).resolve(), hashlib.sha256(source.encode()).hexdigest())
    found = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Task) and not value.__module__.startswith("enmhw.")
    }
    if not name and len(found) == 1:
        (name,) = found
    if name not in found:
        hint = suggestion(name, found) or (f". It has {', '.join(found)}." if found else "")
        raise InputError(
            f"{path} has no subclass of enmhw.Task{' named ' + quoted(name) if name else ''}{hint}"
        )
    return found[name]


@cache
def _module(path: Path, _digest: str) -> ModuleType:
    """Like a script, the file can import its neighbours. Unlike one, it hides no installed module."""
    name = f"enmhw_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(files.read_text(path), path, "exec"), vars(module))  # cached bytecode can miss a quick edit
    return module
