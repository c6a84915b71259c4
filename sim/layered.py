"""A quicker float64 forward pass for large networks that have no state."""

from itertools import groupby
from typing import Any

import numpy as np

from enmhw.network import Network, Neuron
from enmhw.reference import FUNCTIONS, Floats

_CACHED = 2**15  # values that stay in the cache from one layer to the next


class Layered:
    """Steps a large stateless network as `Reference` does, but with a matrix product for each layer."""

    def __init__(self, network: Network) -> None:
        self.network, self._row = network, {name: row for row, name in enumerate(network.names)}
        self._low, self._high = np.reshape([port.value for port in network.inputs], (-1, 2, 1)).swapaxes(0, 1)
        self._blocks = [
            self._block(list(neurons))
            for layer in network.layers
            for _, neurons in groupby(layer, lambda neuron: (neuron.activation, neuron.limit))
        ]
        self.reset(1)

    def _block(self, neurons: list[Neuron]) -> tuple[Any, ...]:
        weights = np.zeros((len(neurons), len(self._row)))
        for row, neuron in zip(weights, neurons, strict=True):
            for synapse in self.network.incoming[neuron.name]:
                row[self._row[synapse.source]] = synapse.weight
        used = np.flatnonzero(weights.any(axis=0))
        read = slice(used.min(initial=len(self._row)), used.max(initial=0) + 1)
        biases, rows = np.array([[n.bias] for n in neurons]), [self._row[n.name] for n in neurons]
        return rows, FUNCTIONS[neurons[0].activation], weights[:, read].copy(), read, biases, neurons[0].limit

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
