"""Runs a long search so that an interruption costs seconds, and the resumed run ends with the same bytes."""

import dataclasses
import io
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol
from zipfile import ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from enmhw import executors, files
from enmhw.files import PathLike
from enmhw.progress import log, status

FORMAT = "enmhw-checkpoint 1"
STINT = 2.0  # seconds of work between two saves


class Search(Protocol):
    #: All that changes: a dataclass of numbers, arrays, lists of numbers and such dataclasses.
    #: Random generators are not part of it, since each generation derives its own from the seed.
    state: Any

    def advance(self) -> bool:
        """Do a little work, and return whether any is left."""


def path_beside(result: PathLike) -> Path:
    return Path(f"{result}.checkpoint")


@contextmanager
def beside(result: PathLike) -> Iterator[Path]:
    """A checkpoint's path, for work that ends in `result`. The checkpoint is removed if the work succeeds."""
    files.check_writable(result)
    path = path_beside(result)
    yield path
    path.unlink(missing_ok=True)


def finish(search: Search, path: PathLike | None, job: str) -> None:
    """Run `search` to its end. With a `path`, resume from there if that file is of the same `job`."""
    finish_all([search], path, job)


def finish_all(searches: Sequence[Search], path: PathLike | None, job: str) -> None:
    """Several searches take turns on the current executor. Only this process touches the file."""
    unfinished = list(range(len(searches)))
    if path is not None:
        files.check_writable(path)
        job = f"{FORMAT}: {job}"
        unfinished = _resume(searches, path, job) if Path(path).is_file() else unfinished
    saved_at = time.monotonic()
    while turns := list(unfinished):
        working = [searches[index] for index in turns]
        # A lone search stays here, where it can spread its scoring instead.
        stints = executors.spread(_stint, working) if len(searches) > 1 else map(_stint, working)
        for index, (state, goes_on) in zip(turns, stints, strict=True):
            searches[index].state = state
            if not goes_on:
                unfinished.remove(index)
            if path is not None and (index == turns[-1] or time.monotonic() - saved_at >= STINT):
                _save(searches, unfinished, path, job)
                saved_at = time.monotonic()
            if len(searches) > 1:
                status(f"{len(searches) - len(unfinished)} of {len(searches)} runs have ended")


def _stint(search: Search) -> tuple[Any, bool]:
    """The state a little later, and whether work is left. Where a stint ends has no effect on the result."""
    deadline = time.monotonic() + STINT
    while (goes_on := search.advance()) and time.monotonic() < deadline:
        pass
    return search.state, goes_on


def _save(searches: Sequence[Search], unfinished: list[int], path: PathLike, job: str) -> None:
    archive = io.BytesIO()
    arrays: dict[str, Any] = {}
    for index, search in enumerate(searches):
        arrays.update(_flattened(search.state, str(index)))
    np.savez(archive, job=job, unfinished=unfinished, **arrays)
    files.write(path, archive.getvalue())


def _resume(searches: Sequence[Search], path: PathLike, job: str) -> list[int]:
    """Restore all of the searches or none, and return which are unfinished."""
    try:
        with Path(path).open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            if sum(member.file_size for member in ZipFile(file).infolist()) > Path(path).stat().st_size:
                raise ValueError("nothing is saved compressed, and this could unpack to any size")
            if archive["job"] != job:
                log.info(f"{path} is the checkpoint of another job: starting afresh")
                return list(range(len(searches)))
            states = [_restored(search.state, str(index), archive) for index, search in enumerate(searches)]
            unfinished = [index for index in range(len(searches)) if index in archive["unfinished"]]
    except Exception:  # a damaged archive fails in many ways, from zipfile down to the parser of a header
        log.info(f"{path} is damaged: starting afresh")
        return list(range(len(searches)))
    log.info(f"resuming from {path}")
    for search, state in zip(searches, states, strict=True):
        search.state = state
    return unfinished


def _variables(record: Any) -> Iterator[tuple[str, Any]]:
    """A dataclass's fields, less its tuples, which describe the job and never change."""
    pairs = ((field.name, getattr(record, field.name)) for field in dataclasses.fields(record))
    return ((name, value) for name, value in pairs if not isinstance(value, tuple))


def _flattened(value: Any, key: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if dataclasses.is_dataclass(value):
        for name, part in _variables(value):
            yield from _flattened(part, f"{key}.{name}")
    else:
        yield key, np.asarray(value)


def _restored(initial: Any, key: str, archive: Any) -> Any:
    if dataclasses.is_dataclass(initial) and not isinstance(initial, type):
        parts = {name: _restored(part, f"{key}.{name}", archive) for name, part in _variables(initial)}
        return dataclasses.replace(initial, **parts)
    return archive[key] if isinstance(initial, np.ndarray) else archive[key].tolist()
