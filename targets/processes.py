"""What emulators share: a child process, with a pty as its serial line."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from enmhw.errors import ToolError
from enmhw.targets import tools
from enmhw.targets.device import Meter


@dataclass(frozen=True)
class Emulation:
    port: str  # for pyserial
    title: str
    post_mortem: Callable[[], str]  # why it stopped, or nothing while it runs
    keeps_time: bool = False  # whether the chip's timer reads as a real one would
    meter: Meter | None = None


def require_platform(name: str, suitable: bool, platforms: str) -> None:
    if not suitable:
        raise ToolError(f"the {name} emulator runs on {platforms} only. Connect a board and pass --port.")


@contextlib.contextmanager
def pty() -> Iterator[tuple[int, str]]:
    """The slave stays open here, so that the emulator sees a hang-up only when this process ends."""
    import tty

    master, slave = os.openpty()
    try:
        tty.setraw(slave)
        yield master, os.ttyname(slave)
    finally:
        os.close(master)
        os.close(slave)


@contextlib.contextmanager
def process(command: Sequence[object], **options: Any) -> Iterator[Callable[[], str]]:
    """Runs for the length of the block. Gives a function that says why it ended early."""

    def post_mortem() -> str:
        if child.poll() is None:
            return ""
        log.seek(0)
        return tools.gist(log.read()) or f"the emulator ended with status {child.returncode}"

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        with subprocess.Popen(list(map(str, command)), **streams | options) as child:
            try:
                with _watched(child.pid):
                    yield post_mortem
            finally:
                child.kill()


@contextlib.contextmanager
def _watched(pid: int) -> Iterator[None]:
    """If this process is killed outright, a shell sees its pipe close and ends the child."""
    script = f"read _; kill -9 {pid}"
    with subprocess.Popen(
        ["/bin/sh", "-c", script], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()
