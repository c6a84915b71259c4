"""The outside programs that build, flash and emulate, and how to get each."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from enmhw.errors import ToolError

_MAX_QUOTED = 400


@dataclass(frozen=True)
class Tool:
    name: str
    remedy: str
    module: str | None = None  # set for a tool that pip installs
    binary: str | None = None  # in that module's folder, which starts sooner than Python does

    @property
    def installed(self) -> bool:
        return bool(importlib.util.find_spec(self.module) if self.module else shutil.which(self.name))

    def command(self, python: str | None = None) -> list[str]:
        """Given a `python`, one that holds no path of this computer."""
        if self.module and self.binary and not python:
            return [str(resources.files(self.module) / self.binary)]
        return [python or sys.executable, "-m", self.module] if self.module else [self.name]

    def run(
        self,
        *arguments: object,
        folder: Path | None = None,
        seconds: float = 600,
        environment: Mapping[str, str] | None = None,
        given: Path | None = None,
    ) -> str:
        """Run it to its end, with the file `given` as its input, and return what it printed."""
        try:
            with (given or Path(os.devnull)).open("rb") as source:
                done = subprocess.run(
                    [*self.command(), *map(str, arguments)],
                    cwd=folder,
                    env=environment,
                    timeout=seconds,
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                    errors="replace",
                )
        except subprocess.TimeoutExpired:
            raise ToolError(f"{self.name} did not finish within {seconds:g} s") from None
        except OSError as error:
            raise ToolError(
                f"{self.name} did not start: {error.strerror}. Install it: {self.remedy}"
            ) from None
        if done.returncode:
            raise ToolError(f"{self.name} failed: {gist(done.stdout) or f'exit status {done.returncode}'}")
        return done.stdout


def gist(output: str) -> str:
    """The line of a tool's output that best says what went wrong."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return "".join(errors[:1] or lines[-1:])[:_MAX_QUOTED]


def require(target: str, tools: Iterable[Tool]) -> None:
    for tool in tools:
        if not tool.installed:
            raise ToolError(f"{target}: {tool.name} was not found. Install it: {tool.remedy}")


ZIG = Tool("ziglang", "pip install ziglang", module="ziglang", binary="zig")
UNICORN = Tool("unicorn", "pip install unicorn", module="unicorn")
MPREMOTE = Tool("mpremote", "pip install mpremote", module="mpremote")
MPY_CROSS = Tool("mpy-cross", "pip install mpy-cross", module="mpy_cross")
AVR_GCC = Tool("avr-gcc", "apt install gcc-avr avr-libc")
AVRDUDE = Tool("avrdude", "apt install avrdude")
OPENOCD = Tool("openocd", "apt install openocd")
QEMU = Tool("qemu-system-arm", "apt install qemu-system-arm")
SIMAVR = Tool("simavr", "apt install simavr libsimavr-dev libelf-dev gcc")
HOST_CC = Tool("cc", "apt install gcc")
MICROPYTHON = Tool("micropython", "conda install -c conda-forge micropython")
ARDUINO_CLI = Tool("arduino-cli", "see arduino.github.io/arduino-cli, or open the sketch in the Arduino IDE")
ARDUINO_BUILDER = Tool("arduino-builder", "apt install arduino-builder arduino-core-avr, or use arduino-cli")
