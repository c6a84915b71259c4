"""The file that holds a failing sequence, for `verify --replay`."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import StrictInt

from enmhw import files
from enmhw.codegen import Program
from enmhw.errors import InputError
from enmhw.network import stored
from enmhw.targets.device import checked_rows
from enmhw.targets.layout import Integers

FORMAT, VERSION = "enmhw-sequence", 1


@stored
@dataclass(frozen=True)
class _SequenceFile:
    inputs: files.Many[str]
    steps: files.Many[files.Many[StrictInt]]


def save_sequence(path: files.PathLike, program: Program, rows: list[list[int]]) -> Path:
    names = json.dumps([port.name for port in program.inputs])
    steps = ",\n".join(f"    {json.dumps(row)}" for row in rows)
    head = f'"format": "{FORMAT}",\n  "version": {VERSION}'
    return files.write(path, f'{{\n  {head},\n  "inputs": {names},\n  "steps": [\n{steps}\n  ]\n}}\n')


def load_sequence(path: files.PathLike, program: Program) -> Integers:
    saved = files.parse_versioned(_SequenceFile, files.read_json(path), path, FORMAT, VERSION)
    if list(saved.inputs) != [port.name for port in program.inputs]:
        raise InputError(f"{path}: the sequence is for a controller with other inputs")
    try:
        return checked_rows(program, saved.steps)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
