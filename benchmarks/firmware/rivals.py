"""Other ways to run a homing or a threshold network, with the same interface and the same clamps."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from enmhw.codegen import Program
from enmhw.network import Network

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_ENTRIES_A_UNIT = 7  # of the wide loop's sigmoid, whose 128 intervals then reach both of its ends


class Rivals:
    """All keep their values in one array: last step's neurons, then the live inputs, then the neurons."""

    def __init__(self, network: Network, program: Program) -> None:
        self._network = network = network.pruned()
        live = network.live()
        recalled = sorted({synapse.source for synapse in network.synapses if synapse.delay})
        inputs = [index for index, port in enumerate(network.inputs) if port.name in live]
        now = [*(network.inputs[index].name for index in inputs), *(neuron.name for neuron in network.order)]
        places = [*((name, 1) for name in recalled), *((name, 0) for name in now)]
        self._slots = slots = {place: slot for slot, place in enumerate(places)}
        self._rows = tuple(
            (n.bias, tuple((slots[s.source, s.delay], s.weight) for s in network.incoming[n.name]))
            for n in network.order
        )
        low, high = network.outputs[0].port.raw
        self._facts: dict[str, Any] = {
            "program": program,
            "thresholds": network.neurons[0].activation == "step",
            "size": len(slots),
            "recalled": len(recalled),
            "inputs": tuple(inputs),
            "raw": network.inputs[0].raw,
            "neurons": network.order,
            "stored": tuple(slots[name, 0] for name in recalled),
            "outputs": tuple((slots[output.sources[0], 0], output.port.raw[0]) for output in network.outputs),
            "span": high - low,
        }

    def sparse_loop(self) -> dict[str, str]:
        """8-bit weights on one scale and 8-bit values, whatever error that leaves."""
        facts, span = self._facts, self._facts["span"]
        largest = max(abs(n) for bias, synapses in self._rows for n in (bias, *(w for _, w in synapses)))
        scale = 128 if facts["thresholds"] and largest < 1 else 127 / largest
        biased = not facts["thresholds"] or any(bias for bias, _ in self._rows)
        stream = list(facts["inputs"])
        for bias, synapses in self._rows:
            stream += [len(synapses), *[round(bias * scale)] * biased]
            stream += (byte for slot, weight in synapses for byte in (slot, round(weight * scale)))
        sigmoid = np.rint(span / (1 + np.exp((128 - np.arange(256)) * 256 / 255 / scale))).astype(int)
        stream = [byte % 256 for byte in (*stream, *facts["stored"])]
        return self._c("loop.c.j2", "uint8_t", stream=stream, sigmoid=sigmoid, biased=biased)

    def wide_loop(self) -> dict[str, str]:
        """For large weights: 16 bits for each, whole inputs, 12-bit neurons and an interpolated sigmoid."""
        facts, steps = self._facts, 16 * self._facts["span"]
        first_neuron = facts["recalled"] + len(facts["inputs"])
        stream, weights, biases = list(facts["inputs"]), [], []
        for bias, synapses in self._rows:
            stream += [len(synapses), *(slot for slot, _ in synapses)]
            biases.append(round((bias * _ENTRIES_A_UNIT + 64) * 2**16) + 128)
            for slot, weight in synapses:
                span = facts["raw"][1] if facts["recalled"] <= slot < first_neuron else steps
                weights.append(round(weight / span * _ENTRIES_A_UNIT * 2**16))
        sigmoid = np.rint(steps / (1 + np.exp((64 - np.arange(129)) / _ENTRIES_A_UNIT))).astype(int)
        tables = {"stream": [*stream, *facts["stored"]], "weights": weights, "biases": biases}
        return self._c("wide_loop.c.j2", "uint16_t", sigmoid=sigmoid, **tables)

    def emlearn(self) -> dict[str, str]:
        layers = []
        for layer in self._network.layers:
            rows = [dict(self._rows[self._network.order.index(neuron)][1]) for neuron in layer]
            sources = sorted({slot for row in rows for slot in row})
            weights = [row.get(slot, 0) for slot in sources for row in rows]
            layers.append(
                (sources, weights, [neuron.bias for neuron in layer], self._slots[layer[0].name, 0])
            )
        return self._c("emlearn.c.j2", "float", layers=layers)

    def float_loops(self) -> str:
        return self._render("loop.py.j2", rows=self._rows)

    def _c(self, template: str, value_type: str, **values: object) -> dict[str, str]:
        return {
            "net.h": self._render("net.h.j2", value_type=value_type),
            "net.c": self._render(template, **values),
        }

    def _render(self, template: str, **values: object) -> str:
        return _TEMPLATES.get_template(template).render(**self._facts, **values)
