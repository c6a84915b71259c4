"""A world, stepped for a batch of episodes at once."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from types import MappingProxyType
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from enmhw.network import Activation, Network, Neuron, Output, Port, Synapse, stored
from enmhw.sim.episodes import Episodes, Keys

#: A row for each signal and a column for each episode.
Signals = NDArray[np.floating[Any]]

# Types for settings, which are checked when they come from a file or the command line.
Count = Annotated[int, Field(ge=1, le=100_000)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
NonNegative = Annotated[float, Field(ge=0, le=1e6)]


class Shape(NamedTuple):
    """A disc to draw."""

    kind: str
    x: float
    y: float
    radius: float


class Box(NamedTuple):
    """An obstacle to draw, from its lower left corner."""

    x: float
    y: float
    width: float
    height: float


class Scene(NamedTuple):
    """What a picture of an episode shows behind the robot."""

    width: float
    height: float
    unit: str
    robot_radius: float
    shapes: tuple[Shape, ...]
    boxes: tuple[Box, ...] = ()


@stored
class Task(ABC):
    """Fitness is the sum of an episode's rewards, up to and including the step that ends it.

    If a task is a dataclass, its fields are its settings.
    """

    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    steps: int  # the longest episode
    period: float | None = None  # seconds between control steps
    goal: float | None = None  # the mean fitness that counts as success
    ceiling: float | None = None  # the highest possible fitness, where one can be reached
    exact: bool = False  # every case is checked, so a controller at the ceiling must stay there
    sample: int = 32  # episodes that score a member in a search; checks and reports use multiples of it
    encoding: Literal["bits", "reals"] = "reals"  # which of the paper's genetic operators it evolves with
    choices: Mapping[str, int] = MappingProxyType({})  # outputs that pick one of so many options, from 0
    guessed: tuple[str, ...] = ()  # inputs that have no bounds, so that their range is an estimate
    data_digest: bytes = b""  # of any data that it replays, so that a search notices an edit
    report_size: int | None = None  # episodes behind a reported fitness, if not 128 samples
    batch_size: int = 65_536  # the most episodes to play side by side
    throughput: float = 3e6  # rough control steps a second; searches plan by it, since a clock would vary
    fresh_starts: int = 4  # that evolution compares; one is enough where all end alike

    @abstractmethod
    def reset(self, keys: Keys) -> Signals:
        """Start one episode for each key, and return the first observations."""

    @abstractmethod
    def step(self, actions: Signals) -> tuple[Signals, Signals, NDArray[np.bool_]]:
        """Return observations, rewards and which episodes have ended. Ended ones are ignored from then on."""

    def architecture(self) -> Network:
        """The network whose parameters evolve. Their values here do not matter, but zeros stay out."""
        return self.layered(4, "tanh", recurrent=False)

    def keys(self, episodes: Episodes) -> Keys:
        """What `reset` takes to start these episodes. A task with few episodes may return fewer."""
        return episodes.keys()

    def disturbed(self) -> "Task | None":
        """The same task with mishaps to recover from, if it has such a form."""
        return None

    def lessons(self) -> list["Task"]:
        """Tasks to evolve on in turn, which end with this one."""
        return [self]

    def scene(self) -> Scene | None:
        """The surroundings in the first episode now running, if the task has a floor plan."""
        return None

    def pose(self) -> Signals | None:
        """The robot's x, y and heading in each episode now running, if the task has a floor plan."""
        return None

    @property
    def settings(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        fields: Iterable[Any] = dataclasses.fields(self) if dataclasses.is_dataclass(self) else ()
        return {f.name: getattr(self, f.name) for f in fields if getattr(self, f.name) != f.default}

    @property
    def slow(self) -> bool:
        """Whether searches and checks must be sparing with episodes."""
        return self.throughput < 1e6

    @property
    def motors(self) -> int:
        """How many neurons the outputs read: one each, or one for each option of a choice."""
        return sum(self.choices.get(port.name, 1) for port in self.outputs)

    def stand_in_for(self, task: "Task") -> None:
        """Take on the traits of a task that this one wraps."""
        vars(self).update({name: getattr(task, name) for name in Task.__annotations__})
        self.choices = dict(task.choices)  # a proxy cannot be pickled

    def network(
        self, neurons: Iterable[Neuron], synapses: Iterable[Synapse], motors: Sequence[str]
    ) -> Network:
        """A controller for this task, whose outputs read the neurons named in `motors`, in order."""
        unread = iter(motors)
        outputs = tuple(
            Output(port.name, argmax=tuple(islice(unread, self.choices[port.name])))
            if port.name in self.choices
            else Output(port.name, next(unread), port.value, port.raw)
            for port in self.outputs
        )
        return Network(
            self.inputs, tuple(neurons), tuple(synapses), outputs, self.name, self.settings, self.period
        )

    def layered(self, hidden: int, activation: Activation, *, recurrent: bool) -> Network:
        """Inputs, one hidden layer and the motors, fully connected and with biases."""
        middle = [f"h{index}" for index in range(hidden)]
        motors = [f"m{index}" for index in range(self.motors)]
        sources = [(port.name, 0) for port in self.inputs] + [(name, 1) for name in middle if recurrent]
        synapses = [Synapse(source, name, 1.0, delay) for name in middle for source, delay in sources]
        synapses += [Synapse(source, name, 1.0) for name in motors for source in middle]
        # Options that saturate would tie.
        last: Activation = "identity" if len(self.choices) == len(self.outputs) else activation
        neurons = [Neuron(name, activation if name in middle else last, 1.0) for name in middle + motors]
        return self.network(neurons, synapses, motors)
