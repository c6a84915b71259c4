"""Reads what `neat.export.export_network_json` writes, with neat-python's own semantics."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from enmhw import files
from enmhw.errors import InputError, quoted
from enmhw.importers.draft import Draft, open_inputs, open_output
from enmhw.network import Activation, Network, Neuron, Number, Synapse

#: neat-python multiplies a node's sum by these gains, inside its activation functions.
_GAINS: dict[Activation, float] = {"sigmoid": 5.0, "tanh": 2.5, "relu": 1, "identity": 1, "clamped": 1}


@dataclass(frozen=True)
class Function:
    name: str
    custom: bool = False


@dataclass(frozen=True)
class Node:
    id: int
    activation: Function
    aggregation: Function
    bias: Number
    response: Number


@dataclass(frozen=True)
class Link:
    source: Annotated[int, Field(alias="from")]
    target: Annotated[int, Field(alias="to")]
    weight: Number
    enabled: bool = True


@dataclass(frozen=True)
class Topology:
    input_keys: files.Many[int]
    output_keys: files.Many[int]


@dataclass(frozen=True)
class Export:
    topology: Topology
    nodes: files.Many[Node]
    connections: files.Many[Link]


def read_neat(document: dict[str, Any], origin: files.PathLike) -> Draft:
    kind, version = document.get("network_type"), str(document.get("format_version"))
    if kind is None:
        raise InputError(f'{origin}: not an export of neat-python: it has no "network_type"')
    if kind not in ("feedforward", "recurrent"):
        raise InputError(
            f"{origin}: the network is of the type {quoted(str(kind))}, not feedforward or recurrent"
        )
    if version.partition(".")[0] != "1":
        raise InputError(f'{origin}: "format_version" is {quoted(version)}, but this enmhw reads 1.x')
    export, recurrent = files.parse(Export, document, origin), kind == "recurrent"

    inputs = open_inputs(len(export.topology.input_keys))
    sensed = {key: port.name for key, port in zip(export.topology.input_keys, inputs, strict=True)}
    nodes, links = {node.id: node for node in export.nodes}, defaultdict(list)
    for link in export.connections:
        if link.enabled:
            links[link.target].append(link)

    neurons, synapses, refused = [], [], []
    for key in sorted(_needed(export.topology.output_keys, links) - set(sensed)):
        node, name = nodes.get(key), f"n{key}"
        if node is None and links[key]:
            raise InputError(f"{origin}: a connection leads to node {key}, which is not among the nodes")
        # A recurrent network never updates a node without inputs, whereas a feed-forward one does.
        if node is None or (recurrent and not links[key]):
            neurons.append(Neuron(name, "identity"))
            continue
        activation = next((known for known in _GAINS if node.activation == Function(known)), None)
        linear = _as_sum(node.aggregation, len(links[key]))
        if activation is None or linear is None:
            faults = [_titled(node.activation, "activation")] * (activation is None)
            faults += [_titled(node.aggregation, "aggregation")] * (linear is None)
            refused.append(f"node {key} ({', '.join(faults)})")
            continue
        gain, (factor, constant) = _GAINS[activation], linear
        neurons.append(Neuron(name, activation, gain * (node.bias + node.response * constant)))
        for link in links[key]:
            # A recurrent network updates all nodes at once, from new inputs and the nodes' last values.
            delay = int(recurrent and link.source not in sensed)
            source = sensed.get(link.source, f"n{link.source}")
            synapses.append(Synapse(source, name, gain * node.response * factor * link.weight, delay))
    if refused:
        able = f"A neuron takes a sum or a mean, through {', '.join(_GAINS)}."
        raise InputError(f"{origin}: enmhw cannot express {', '.join(refused)}. {able}")
    outputs = (open_output(index, f"n{key}") for index, key in enumerate(export.topology.output_keys))
    try:
        return Draft(Network(inputs, tuple(neurons), tuple(synapses), tuple(outputs)))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _needed(outputs: Iterable[int], links: dict[int, list[Link]]) -> set[int]:
    found, waiting = set(), list(outputs)
    while waiting:
        if (key := waiting.pop()) not in found:
            found.add(key)
            waiting += (link.source for link in links[key])
    return found


def _as_sum(aggregation: Function, terms: int) -> tuple[float, float] | None:
    """The aggregation of so many terms as `factor × their sum + constant`, if it is one."""
    if aggregation.custom:
        return None
    match aggregation.name, terms:
        case "product", 0:
            return 1, 1
        case ("sum", _) | ("product" | "max" | "min" | "maxabs" | "median" | "mean", 0 | 1):
            return 1, 0
        case ("mean", _) | ("median", 2):
            return 1 / terms, 0
    return None


def _titled(function: Function, role: str) -> str:
    return f"{'custom ' * function.custom}{role} {quoted(function.name)}"
