"""Evolution draws weights of about 1, so it works on a view of the task whose signals are about 1 too."""

import copy
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from enmhw.network import Network, Neuron, Port, Synapse
from enmhw.sim.episodes import Episodes, Keys
from enmhw.sim.kernel_task import KernelTask
from enmhw.sim.task import Signals, Task


def unit_view(task: Task) -> Task:
    """The task itself, if its ranges suit evolution or if it is a kernel, which a view would slow down."""
    if isinstance(task, KernelTask):
        return task
    view = UnitView(task)
    return task if (view.inputs, view.outputs) == (task.inputs, task.outputs) else view


def from_unit_view(network: Network, view: Task) -> Network:
    """The same controller, in the units of the task behind `view`."""
    return view.restore(network) if isinstance(view, UnitView) else network


class UnitView(Task):
    """A signal in the task's units is `centre + scale × signal in this view`."""

    def __init__(self, task: Task) -> None:
        self.stand_in_for(task)
        self.task = task
        self._sensed = np.array([_input_map(port) for port in task.inputs]).reshape(-1, 2, 1)
        self._driven = np.array([_output_map(port, task) for port in task.outputs]).reshape(-1, 2, 1)
        self.inputs = tuple(map(_scaled, task.inputs, self._sensed))
        self.outputs = tuple(map(_scaled, task.outputs, self._driven))

    @property
    def settings(self) -> dict[str, object]:
        return self.task.settings

    def keys(self, episodes: Episodes) -> Keys:
        return self.task.keys(episodes)

    def reset(self, keys: Keys) -> Signals:
        self.task = copy.copy(self.task)
        return self._seen(self.task.reset(keys))

    def step(self, actions: Signals) -> tuple[Signals, Signals, NDArray[np.bool_]]:
        observations, rewards, ended = self.task.step(self._driven[:, 0] + self._driven[:, 1] * actions)
        return self._seen(observations), rewards, ended

    def _seen(self, observations: Signals) -> Signals:
        return np.asarray((observations - self._sensed[:, 0]) / self._sensed[:, 1])

    def lessons(self) -> list[Task]:
        return [UnitView(lesson) for lesson in self.task.lessons()]

    def architecture(self) -> Network:
        network = self.task.architecture()
        pairs = zip(network.outputs, self.outputs, strict=True)
        outputs = tuple(old if old.argmax else replace(old, value=new.value) for old, new in pairs)
        return replace(network, inputs=self.inputs, outputs=outputs)

    def restore(self, network: Network) -> Network:
        neurons, synapses = {neuron.name: neuron for neuron in network.neurons}, []

        def converter(source: str, weight: float, bias: float) -> str:
            name = next(name for n in count() if (name := f"u{n}") not in {*network.names, *neurons})
            neurons[name] = Neuron(name, "identity", bias)
            synapses.append(Synapse(source, name, weight))
            return name

        maps = {
            port.name: pair for port, pair in zip(self.inputs, self._sensed[..., 0].tolist(), strict=True)
        }
        for synapse in network.synapses:
            centre, scale = maps.get(synapse.source, (0, 1))
            if centre and synapse.delay:  # a bias would be there on the first step, too
                synapses.append(
                    replace(synapse, source=converter(synapse.source, 1 / scale, -centre / scale))
                )
                continue
            target, weight = neurons[synapse.target], synapse.weight / scale
            neurons[target.name] = replace(target, bias=target.bias - weight * centre)
            synapses.append(replace(synapse, weight=weight))

        outputs = []
        for output, port, (centre, scale) in zip(
            network.outputs, self.task.outputs, self._driven[..., 0].tolist(), strict=True
        ):
            if output.source and (centre, scale) != (0, 1):
                output = replace(output, source=converter(output.source, scale, centre), value=port.value)
            outputs.append(output)
        return replace(
            network,
            inputs=self.task.inputs,
            neurons=tuple(neurons.values()),
            synapses=tuple(synapses),
            outputs=tuple(outputs),
        )


def _input_map(port: Port) -> tuple[float, float]:
    """Centring costs a bias, so only a range that lies away from 0 is centred."""
    low, high = port.value
    if low > 0 or high < 0:
        return (low + high) / 2, (high - low) / 2
    reach = max(-low, high)
    return 0, 1 if 0.5 <= reach <= 2 else reach


def _output_map(port: Port, task: Task) -> tuple[float, float]:
    low, high = port.value
    if port.name in task.choices or (-1 <= low <= high - 1 <= 0):
        return 0, 1
    return (low + high) / 2, (high - low) / 2


def _scaled(port: Port, conversion: NDArray[np.float64]) -> Port:
    centre, scale = conversion[:, 0].tolist()
    return replace(port, value=((port.value[0] - centre) / scale, (port.value[1] - centre) / scale))
