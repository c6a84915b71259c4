"""A table of recorded inputs and wanted outputs or class labels, as a task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from enmhw import files
from enmhw.errors import InputError, check_choice, quoted
from enmhw.network import Network, Port
from enmhw.progress import log
from enmhw.reference import Floats
from enmhw.sim.ranges import covering
from enmhw.sim.recorded_task import HELD_OUT, RecordedTask, episodes_of
from enmhw.sim.task import Count
from enmhw.tables import Table, numbers
from enmhw.tables.cells import folded

MOST_GUESSED_CLASSES, MAX_CLASSES = 10, 256
_NAME_THEM = "Name the columns with --set outputs=... and --set inputs=..."


def _listed(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed)]


@dataclass(frozen=True)
class Options:
    inputs: Names = field(default_factory=list)  # by default, every other named column
    outputs: Names = field(default_factory=list)  # by default, the last column
    kind: Literal["auto", "numbers", "classes"] = "auto"
    classes: dict[str, list[str]] = field(default_factory=dict)  # the labels of each choice, in order
    steps: Count = 1  # consecutive rows in an episode; more than 1 allows memory
    held_out: Annotated[float, Field(gt=0, le=1)] = HELD_OUT
    hidden: Count = 6


class CsvTask(RecordedTask):
    def __init__(self, path: str, settings: dict[str, Any]) -> None:
        for key in settings:
            check_choice(f"{path} setting", key, list(vars(Options())))
        self.name = path
        self.options = options = files.parse(Options, settings, f"task {path}")
        table = Table(path, [*options.inputs, *options.outputs])
        outputs = [table.spelling(name) for name in options.outputs] or table.names[-1:]
        inputs = options.inputs or [name for name in table.names if name not in outputs]
        if not inputs or set(map(table.spelling, inputs)) & set(outputs):
            raise InputError(f"{path}: it takes at least one column of inputs, and others for the outputs")
        outputs = options.outputs or outputs  # a controller binds by its own spelling
        if not options.inputs and (text := [name for name in inputs if not table.holds_numbers(name)]):
            raise InputError(f"{path}: {quoted(text[0])} holds text, so it cannot be an input. {_NAME_THEM}")
        rows = numbers(table, inputs)
        given = episodes_of(rows, options.steps, path)

        #: The label that each index of a choice stands for.
        self.classes: dict[str, list[str]] = {}
        wanted = [self._column(table, name) for name in outputs]
        self.choices = {name: len(labels) for name, labels in self.classes.items()}
        self.inputs = tuple(map(covering, inputs, rows.T))
        self.outputs = tuple(map(self._port, outputs, wanted))
        self.sample = max(self.sample // options.steps, 8)
        self._record(given, episodes_of(np.transpose(wanted), options.steps, path), options.held_out)
        if not options.outputs:
            kind = f"one of {_some(self.classes[outputs[0]])}" if self.choices else "a number"
            log.info(f"{path}: the inputs are {_some(inputs)}. The output is {quoted(outputs[0])}, {kind}.")

    @property
    def settings(self) -> dict[str, Any]:
        """What was read off the table is recorded too, so that another table means the same."""
        changed = {key: value for key, value in vars(self.options).items() if value != vars(Options())[key]}
        found = {"inputs": [p.name for p in self.inputs], "outputs": [p.name for p in self.outputs]}
        return changed | found | ({"classes": self.classes} if self.classes else {"kind": "numbers"})

    def architecture(self) -> Network:
        return self.layered(self.options.hidden, "tanh", recurrent=self.steps > 1)

    def _port(self, name: str, values: Floats) -> Port:
        if name in self.choices:
            return Port(name, (0, self.choices[name] - 1), (0, self.choices[name] - 1))
        return covering(name, values, margin=0.1)

    def _column(self, table: Table, name: str) -> Floats:
        """An output's wanted values; for a choice, the index of each row's label."""
        lines, cells = zip(*((line, cell.strip()) for line, (cell,) in table.rows([name])), strict=True)
        known, kind = self.options.classes.get(name), self.options.kind
        if self.options.classes:
            kind = "classes" if known else "numbers"
        if kind == "numbers" or table.holds_numbers(name):
            values = numbers(table, [name])[:, 0]
            distinct = np.unique(values)
            few = 2 <= len(distinct) <= MOST_GUESSED_CLASSES and np.all(distinct == np.rint(distinct))
            if kind == "numbers" or (kind == "auto" and not few):
                return values
            cells = tuple(map(label_of, values.tolist()))
            known = known or list(map(label_of, distinct.tolist()))
        self.classes[name] = labels = known or _distinct(cells)
        if not 2 <= len(labels) <= MAX_CLASSES:
            limit = f"a choice has from 2 to {MAX_CLASSES}. {_NAME_THEM}"
            raise InputError(f"{self.name}: {quoted(name)} holds {len(labels)} different labels, but {limit}")
        by_label = {folded(label): place for place, label in enumerate(labels)}
        index = {cell: by_label.get(folded(cell)) for cell in set(cells)}
        for line, cell in zip(lines, cells, strict=True):
            if index[cell] is None:
                found = quoted(cell[:40]) if cell else "empty"
                raise table.fault(line, f"{quoted(name)} is {found}, not one of {_some(labels)}")
        places = np.array([index[cell] for cell in cells])
        if not known and kind == "auto" and (lone := np.bincount(places)[places] == 1).any():
            row = int(lone.argmax())
            advice = "Correct it, or confirm it with --set kind=classes."
            raise table.fault(lines[row], f"no other row has the label {quoted(cells[row][:40])}. {advice}")
        return places.astype(np.float64)


def label_of(value: object) -> str:
    """A class's label as text, in which 1 and 1.0 are the same."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _distinct(cells: Sequence[str]) -> list[str]:
    """Sorted, under the commonest spelling of each."""
    return sorted({folded(cell): cell for cell, _ in reversed(Counter(cells).most_common()) if cell}.values())
