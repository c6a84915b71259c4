"""A quicker float64 forward pass for large networks that have no state."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from enmhw.network import Network, Neuron
from enmhw.reference import FUNCTIONS, Floats

_FEWEST = 500  # synapses
# A matrix product does about this many weights in the time of one synapse, and of one call to NumPy.
_SYNAPSE, _CALL = 30, 1000
_CACHED = 2**15  # values that stay in the cache from one layer to the next


def suits(network: Network) -> bool:
    """Matrices would be mostly zeros for a sparse network, and too many for a deep one."""
    if len(network.synapses) <= _FEWEST or any(synapse.delay for synapse in network.synapses):
        return False
    cost = sum(_CALL + len(neurons) * (read.stop - read.start) for neurons, read in _groups(network))
    return cost <= _SYNAPSE * len(network.synapses)


def _groups(network: Network) -> Iterator[tuple[list[Neuron], slice]]:
    """Neurons that one product can compute, and the rows that they read."""
    row = {name: index for index, name in enumerate(network.names)}
    for layer in network.layers:
        for _, alike in groupby(layer, lambda neuron: (neuron.activation, neuron.limit)):
            neurons = list(alike)
            rows = [row[synapse.source] for neuron in neurons for synapse in network.incoming[neuron.name]]
            yield neurons, slice(min(rows, default=0), max(rows, default=-1) + 1)


class Layered:
    """Steps a network as `Reference` does, but with a matrix product for each layer."""

    def __init__(self, network: Network) -> None:
        self.network, self._row = network, {name: row for row, name in enumerate(network.names)}
        self._low, self._high = np.reshape([port.value for port in network.inputs], (-1, 2, 1)).swapaxes(0, 1)
        self._blocks = [self._block(*group) for group in _groups(network)]
        self.reset(1)

    def _block(self, neurons: list[Neuron], read: slice) -> tuple[Any, ...]:
        weights = np.zeros((len(neurons), read.stop - read.start))
        for row, neuron in zip(weights, neurons, strict=True):
            for synapse in self.network.incoming[neuron.name]:
                row[self._row[synapse.source] - read.start] = synapse.weight
        biases, rows = np.array([[n.bias] for n in neurons]), [self._row[n.name] for n in neurons]
        return rows, FUNCTIONS[neurons[0].activation], weights, read, biases, neurons[0].limit

    def reset(self, count: int) -> None:
        self.values = np.zeros((len(self._row), count))

    def step(self, inputs: Floats) -> Floats:
        values = self.values
        values[: len(inputs)] = inputs.clip(self._low, self._high)
        width = max(_CACHED // len(values), 32)
        for part in (values[:, start : start + width] for start in range(0, values.shape[1], width)):
            for rows, activation, weights, read, biases, limit in self._blocks:
                found = activation(weights @ part[read] + biases)
                part[rows] = found.clip(-limit, limit) if limit else found
        read = ((o, values[[self._row[name] for name in o.sources]]) for o in self.network.outputs)
        return np.array([x.argmax(axis=0) if o.argmax else x[0].clip(*o.port.value) for o, x in read], float)
