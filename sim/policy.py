"""Whatever maps observations to actions: a float network, an integer program or a board."""

from collections.abc import Sequence
from itertools import groupby
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from enmhw.errors import InputError, quoted, suggestion
from enmhw.network import Network, Port
from enmhw.reference import Reference
from enmhw.sim import layered
from enmhw.sim.task import Signals, Task


class Policy(Protocol):
    def reset(self, count: int) -> None:
        """Forget everything, and get ready for `count` episodes side by side."""

    def act(self, observations: Signals) -> Signals:
        """Observations and actions are values, in the task's order."""


class RawController(Protocol):
    """Steps in raw integers, with a row for each signal and a column for each episode."""

    def reset(self, count: int) -> None: ...

    def step(self, inputs: NDArray[np.int64]) -> NDArray[np.int64]: ...


class Binding:
    """Matches a controller's signals to a task's, by name."""

    def __init__(self, task: Task, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
        #: The task's row for each of the controller's inputs.
        self.observations = _find(inputs, task.inputs, f"task {task.name} has no input")
        #: The controller's row for each of the task's outputs.
        self.actions = _find(task.outputs, outputs, f"for task {task.name}, the controller lacks the output")


def _find(wanted: Sequence[Port], offered: Sequence[Port], complaint: str) -> NDArray[np.intp]:
    rows = {port.name: row for row, port in enumerate(offered)}
    for port in wanted:
        if port.name not in rows:
            raise InputError(f"{complaint} {quoted(port.name)}{suggestion(port.name, rows)}")
    return np.array([rows[port.name] for port in wanted], np.intp)


def forward_pass(network: Network) -> Reference | layered.Layered:
    return layered.Layered(network) if layered.suits(network) else Reference(network)


class FloatPolicy:
    """A network in float64."""

    def __init__(self, task: Task, network: Network) -> None:
        self.binding = Binding(task, network.inputs, [output.port for output in network.outputs])
        self.reference = forward_pass(network)

    def reset(self, count: int) -> None:
        self.reference.reset(count)

    def act(self, observations: Signals) -> Signals:
        inputs = observations[self.binding.observations].astype(np.float64)
        return self.reference.step(inputs)[self.binding.actions]


class RawPolicy:
    """An interpreter or a board, behind the conversion between values and raw integers."""

    def __init__(
        self, task: Task, inputs: Sequence[Port], outputs: Sequence[Port], controller: RawController
    ) -> None:
        self.binding = Binding(task, inputs, outputs)
        self.controller = controller
        self._inputs, self._outputs = _alike(inputs), _alike([outputs[row] for row in self.binding.actions])

    def reset(self, count: int) -> None:
        self.controller.reset(count)

    def act(self, observations: Signals) -> Signals:
        seen = observations[self.binding.observations]
        raw = np.empty(seen.shape, np.int64)
        for port, rows in self._inputs:
            raw[rows] = port.to_raw(seen[rows])
        answer = self.controller.step(raw)[self.binding.actions]
        actions = np.empty(answer.shape)
        for port, rows in self._outputs:
            actions[rows] = port.to_value(answer[rows])
        return actions


def _alike(ports: Sequence[Port]) -> list[tuple[Port, slice]]:
    """Runs of ports with the same ranges, which one call converts."""
    runs = (
        list(run) for _, run in groupby(range(len(ports)), lambda row: (ports[row].raw, ports[row].value))
    )
    return [(ports[rows[0]], slice(rows[0], rows[-1] + 1)) for rows in runs]
