"""Writes a program as source code."""

from pathlib import Path
from typing import Literal

from enmhw import files
from enmhw.codegen import Program, default_name, emit_c, emit_micropython
from enmhw.compiler.programs import as_program
from enmhw.errors import check_choice
from enmhw.network import Network

Language = Literal["c", "micropython", "arduino"]


def generate(
    source: Network | Program, folder: files.PathLike, language: Language = "c", name: str | None = None
) -> list[Path]:
    """Write source code and program.json. The name defaults to the task's, or else to `controller`."""
    emitters = {"c": emit_c, "micropython": emit_micropython, "arduino": _arduino_library}
    check_choice("language", language, emitters)
    program = as_program(source)
    sources = emitters[language](program, module_name(program) if name is None else name)
    return files.write_all(folder, {**sources, "program.json": program.dumps()})


def _arduino_library(program: Program, name: str) -> dict[str, str]:
    from enmhw.targets import harness  # slow to import, and no other language needs it

    return harness.arduino_library(program, name)


def module_name(program: Program) -> str:
    return default_name(program.task or "controller")
