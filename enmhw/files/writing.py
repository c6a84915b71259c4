"""Writes each file as a draft, and renames it. What a killed process leaves, the next one clears."""

import contextlib
import os
import shutil
import sys
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from enmhw.errors import InputError
from enmhw.files.reading import PathLike

_SCRATCH = "enmhw-scratch-"
_SETTLED = 60  # seconds, after which a new folder's owner has locked it, and a dead one's compiler has ended


def check_writable(path: PathLike) -> None:
    """Fail before long work, rather than after it."""
    try:
        if Path(path).is_dir():
            raise InputError(f"{path}: cannot write it: it is a folder")
        if _is_stream(Path(path)):
            return
        folder = next(parent for parent in _real(path).parents if parent.exists())
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write it: {folder} is not a writable folder")


def write(path: PathLike, content: str | bytes) -> Path:
    """Replace one file, whole or not at all."""
    path = Path(path)
    write_all(path.parent, {path.name: content})
    return path


def write_all(folder: PathLike, contents: Mapping[str, str | bytes]) -> list[Path]:
    """Replace several files. None changes until all are on disk, so a full disk leaves the old set."""
    drafts: dict[Path, Path] = {}
    path = Path(folder)
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_locked(path, wait=True))  # so that two writers' sets do not mix
            for name, content in contents.items():
                path = Path(folder, name)
                data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
                if _is_stream(path):
                    path.write_bytes(data)
                else:
                    drafts[path] = _new_draft(_real(path))
                    stack.callback(_discard, drafts[path])
                    with drafts[path].open("xb") as draft:
                        draft.write(data)
                        draft.flush()
                        os.fsync(draft.fileno())
            for path, draft_path in drafts.items():
                draft_path.replace(_real(path))
        except OSError as error:
            reason = "a file is in the way of its folder" if isinstance(error, FileExistsError) else None
            raise InputError(f"{path}: cannot write it: {reason or error.strerror}") from None
    return [Path(folder, name) for name in contents]


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder. Those that killed processes left are removed first."""
    for old in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
        with contextlib.suppress(OSError), _locked(old, wait=False) as abandoned:
            if abandoned and time.time() - old.stat().st_mtime > _SETTLED:
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH) as holder, _locked(Path(holder), wait=True):
        folder = Path(holder, "work")  # whose own lock stays free for `write_all`
        folder.mkdir()
        yield folder


def _is_stream(path: Path) -> bool:
    """A device or a pipe, which must not be replaced. A folder counts too, and fails to open."""
    return path.exists() and not path.is_file()


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


def _new_draft(path: Path) -> Path:
    """Only this file's old drafts are cleared, since a lock may not reach another machine's writer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".enmhw-{zlib.crc32(os.fsencode(path.name)):08x}"
    for old in path.parent.glob(f"{prefix}-*.tmp"):
        _discard(old)
    return path.with_name(f"{prefix}-{uuid.uuid4().hex[:12]}.tmp")


def _discard(draft: Path) -> None:
    with contextlib.suppress(OSError):
        draft.unlink()


@contextlib.contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[bool]:
    """Whether this process holds the folder, as it then does until it leaves the block or dies."""
    with contextlib.ExitStack() as stack:
        held = False
        if sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):  # it is another's, or the file system has no locks
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                held = True
        yield held
