"""The one description of a float controller that every stage shares."""

import graphlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, with_config

from enmhw.errors import InputError, check_choice, quoted, suggestion
from enmhw.files import Many
from enmhw.precision import Precision

Activation = Literal["step", "sigmoid", "tanh", "relu", "identity", "clamped"]
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)

# A step neuron's sum counts as 0 up to here, so that 0.1 + 0.2 - 0.3 does not fire.
STEP_DEAD_ZONE = 1e-9

MAX_NAME = 1000
# Products and quotients of a few such numbers are still floats.
LARGEST, NARROWEST = 1e30, 1e-30


def _moderate(number: float) -> float:
    if abs(number) > LARGEST:
        raise InputError(f"the number {number:g} is beyond the limit of ±{LARGEST:g}")
    return number


def _without_point(number: object) -> object:
    """Some programs write each number with one."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


# What a controller file may hold. Python callers are trusted with the types.
Number = Annotated[float, Field(strict=True, allow_inf_nan=False), AfterValidator(_moderate)]
Raw = Annotated[int, Field(strict=True, ge=-(2**31), lt=2**31), BeforeValidator(_without_point)]
any_case = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_FILE_KEYS = {"source": "from", "target": "to"}
stored = with_config(ConfigDict(extra="forbid", alias_generator=lambda name: _FILE_KEYS.get(name, name)))


@stored
@dataclass(frozen=True)
class Port:
    """A named signal. `raw` is its integer range at the device, `value` its range in the network."""

    name: str
    raw: tuple[Raw, Raw]
    value: tuple[Number, Number]

    def __post_init__(self) -> None:
        for key, (low, high) in (("raw", self.raw), ("value", self.value)):
            if not high - low >= NARROWEST:
                raise InputError(f"{quoted(self.name)}: the {key} range [{low}, {high}] must ascend")

    def to_value(self, raw: ArrayLike) -> NDArray[np.float64]:
        (raw_low, raw_high), (low, high) = self.raw, self.value
        clamped = np.clip(np.asarray(raw, np.float64), raw_low, raw_high)
        return low + (clamped - raw_low) * (high - low) / (raw_high - raw_low)

    def to_raw(self, value: ArrayLike) -> NDArray[np.int64]:
        """The nearest raw integer, halves up."""
        (raw_low, raw_high), (low, high) = self.raw, self.value
        clamped = np.clip(np.asarray(value, np.float64), low, high)
        return (
            np.floor((clamped - low) * (raw_high - raw_low) / (high - low) + 0.5).astype(np.int64) + raw_low
        )


@stored
@dataclass(frozen=True)
class Output:
    """Reads one neuron or input, or gives the index of the largest of several, the first on a tie."""

    name: str
    source: str | None = None
    value: tuple[Number, Number] | None = None
    raw: tuple[Raw, Raw] | None = None
    argmax: Many[str] = ()

    def __post_init__(self) -> None:
        given = [part is not None for part in (self.source, self.value, self.raw)]
        if any(given) if self.argmax else not all(given):
            raise InputError(f'output {quoted(self.name)} needs "from", "value" and "raw", or "argmax" alone')
        self.port  # noqa: B018 (building it checks the ranges)

    @property
    def sources(self) -> tuple[str, ...]:
        return self.argmax if self.source is None else (self.source,)

    @cached_property
    def port(self) -> Port:
        indices = (0, max(len(self.argmax) - 1, 1))
        return Port(self.name, self.raw or indices, self.value or indices)


@stored
@dataclass(frozen=True)
class Neuron:
    """`activation(bias + Σ weight × source)`, saturated at ±`limit` if it has one."""

    name: str
    activation: Annotated[Activation, any_case]
    bias: Number = 0.0
    limit: Number | None = None

    def __post_init__(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        if self.limit is not None and self.limit < NARROWEST:
            raise InputError(f"neuron {quoted(self.name)}: the limit {self.limit} must be above 0")


@stored
@dataclass(frozen=True)
class Synapse:
    """With a delay of 0 it reads this step's value of its source; with 1, the last step's."""

    source: str
    target: str
    weight: Number
    delay: Raw = 0

    def __str__(self) -> str:
        return f"{self.source} → {self.target}{' (delayed)' if self.delay else ''}"


@stored
@dataclass(frozen=True)
class Network:
    """A controller. It is immutable, and valid if it exists; `dataclasses.replace` makes variants."""

    inputs: Many[Port]
    neurons: Many[Neuron]
    synapses: Many[Synapse]
    outputs: Many[Output]
    task: str | None = None
    task_settings: dict[str, Any] = field(default_factory=dict)
    period: Number | None = None  # seconds between control steps
    precision: Precision | None = field(default=None, compare=False)
    meta: dict[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        if not self.outputs:
            raise InputError("a controller needs at least one output")
        if self.period is not None and self.period <= 0:
            raise InputError(f"the period {self.period} must be above 0 seconds")
        _check_unique("inputs and neurons", self.names)
        _check_unique("outputs", (output.name for output in self.outputs))
        self._check_wiring()
        object.__setattr__(self, "synapses", tuple(s for s in self.synapses if s.weight != 0))
        self.order  # noqa: B018 (sorting finds cycles)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Everything that has a value: the inputs, then the neurons."""
        return (*(port.name for port in self.inputs), *(neuron.name for neuron in self.neurons))

    @property
    def parameters(self) -> int:
        """Synapses plus non-zero biases."""
        return len(self.synapses) + sum(neuron.bias != 0 for neuron in self.neurons)

    @cached_property
    def incoming(self) -> dict[str, list[Synapse]]:
        """Each neuron's synapses."""
        found: dict[str, list[Synapse]] = {neuron.name: [] for neuron in self.neurons}
        for synapse in self.synapses:
            found[synapse.target].append(synapse)
        return found

    @cached_property
    def layers(self) -> tuple[tuple[Neuron, ...], ...]:
        """The neurons in groups, each of which reads this step's values from earlier groups alone."""
        sources = {
            name: [s.source for s in synapses if not s.delay and s.source in self.incoming]
            for name, synapses in self.incoming.items()
        }
        depth: dict[str, int] = {}
        try:
            for name in graphlib.TopologicalSorter(sources).static_order():
                depth[name] = max((depth[source] + 1 for source in sources[name]), default=0)
        except graphlib.CycleError as error:
            cycle = " → ".join(map(quoted, error.args[1]))
            raise InputError(f'the synapses {cycle} form a cycle: give one of them "delay": 1') from None
        groups = defaultdict(list)
        for neuron in self.neurons:
            groups[depth[neuron.name]].append(neuron)
        return tuple(tuple(groups[level]) for level in sorted(groups))

    @cached_property
    def order(self) -> tuple[Neuron, ...]:
        """The neurons in an order in which they can be computed."""
        return tuple(neuron for layer in self.layers for neuron in layer)

    def live(self) -> set[str]:
        """The inputs and neurons from which a path leads to an output."""
        found: set[str] = set()
        waiting = [source for output in self.outputs for source in output.sources]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += (synapse.source for synapse in self.incoming.get(name, ()))
        return found

    def pruned(self) -> Self:
        """The same behaviour without dead ends, and without neurons that stay at 0 for ever."""
        readers = defaultdict(list)
        for synapse in self.synapses:
            readers[synapse.source].append(synapse.target)
        active: set[str] = set()
        waiting = [port.name for port in self.inputs]
        waiting += (n.name for n in self.neurons if n.bias != 0 or n.activation == "sigmoid")
        while waiting:
            if (name := waiting.pop()) not in active:
                active.add(name)
                waiting += readers[name]
        driven = replace(self, synapses=tuple(s for s in self.synapses if s.source in active))
        live = driven.live()
        return replace(
            self,
            neurons=tuple(neuron for neuron in self.neurons if neuron.name in live),
            synapses=tuple(synapse for synapse in driven.synapses if synapse.target in live),
        )

    def _check_wiring(self) -> None:
        names, neurons = set(self.names), {neuron.name for neuron in self.neurons}

        def check_source(reader: str, source: str) -> None:
            if source not in names:
                hint = suggestion(source, self.names)
                raise InputError(f"{reader} reads {quoted(source)}, which is not an input or neuron{hint}")

        first_use: dict[tuple[str, str, int], int] = {}
        for index, synapse in enumerate(self.synapses):
            check_source(f"synapse {index}", synapse.source)
            if synapse.target not in neurons:
                hint = suggestion(synapse.target, sorted(neurons))
                raise InputError(
                    f"synapse {index} feeds {quoted(synapse.target)}, which is not a neuron{hint}"
                )
            if synapse.delay not in (0, 1):
                raise InputError(f"synapse {index} has the delay {synapse.delay}, but it must be 0 or 1")
            first = first_use.setdefault((synapse.source, synapse.target, synapse.delay), index)
            if first != index:
                ends = f"{quoted(synapse.source)} to {quoted(synapse.target)}"
                raise InputError(f"synapse {index} repeats synapse {first}, from {ends}")
        for output in self.outputs:
            for source in output.sources:
                check_source(f"output {quoted(output.name)}", source)


def _check_unique(kind: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if not name:
            raise InputError(f"one of the {kind} has an empty name")
        if len(name) > MAX_NAME:
            raise InputError(f"the name {quoted(name)} is longer than the limit of {MAX_NAME:,} characters")
        if name in seen:
            raise InputError(f"the name {quoted(name)} is used twice among the {kind}")
        seen.add(name)
