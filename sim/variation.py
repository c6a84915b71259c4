"""No real robot is the nominal one, so each episode of a varied task meets another."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from enmhw import files
from enmhw.errors import InputError, check_choice
from enmhw.network import Network, stored
from enmhw.sim.kernel_task import KernelTask, call, physics
from enmhw.sim.lane_math import clip, uniform
from enmhw.sim.lanes import Rows, inline
from enmhw.sim.task import Scene, Signals, Task

Share = Annotated[float, Field(ge=0, le=1)]

MOST_SIGNALS = 64
_HISTORY = 4  # the commands that latency can reach: this step's and three earlier ones


@stored
@dataclass(frozen=True)
class Variation:
    """Each is the largest amount. An episode draws its own evenly up to there; noise, each step."""

    gain: Share = 0  # of each sensor, either way, as a share of its reading
    offset: Share = 0  # of each sensor, either way, as a share of its range
    noise: Share = 0  # likewise
    mismatch: Share = 0  # of each wheel, either way, as a share of its speed
    latency: Annotated[float, Field(ge=0, le=_HISTORY - 1)] = 0  # in control periods
    dead: str = ""  # an input that stays at the bottom of its range

    def scaled(self, factor: float) -> dict[str, Any]:
        return {name: factor * getattr(self, name) for name in AMOUNTS}


AMOUNTS = ("gain", "offset", "noise", "mismatch", "latency")
#: What the setting `vary=1` stands for.
USUAL = Variation(gain=0.3, offset=0.03, noise=0.03, mismatch=0.05, latency=1.25)

_SIGNAL = np.dtype([(name, "f4") for name in ("low", "high", "alive", "analog")])
CONSTANTS = np.dtype(
    [
        *((name, "i8") for name in ("reset", "step", "world", "first_row", "inputs", "outputs")),
        *((name, "f4") for name in AMOUNTS),
        ("sensor", _SIGNAL, MOST_SIGNALS),
        ("middle", "f4", MOST_SIGNALS),
    ],
    align=True,
)


class Varied(KernelTask):
    """A task behind imperfect sensors and motors.

    Its settings are the task's, and `vary`, which scales the usual variation, and `vary_gain` and so on.
    """

    def __init__(self, world: Task, **changes: Any) -> None:
        if not isinstance(world, KernelTask) or max(len(world.inputs), len(world.outputs)) > MOST_SIGNALS:
            raise InputError(f"task {world.name} cannot vary: only compiled tasks of up to 64 inputs can")
        for key in changes:
            check_choice(f"{world.name} setting", key, ["vary", *(f"vary_{a}" for a in (*AMOUNTS, "dead"))])
        self.stand_in_for(world)
        self.world, origin = world, f"task {world.name}"

        default = float(getattr(world, "vary", 0))  # a task for real robots varies unless told not to
        share = files.parse(_Share, {"vary": changes.get("vary", default)}, origin).vary
        own = {key.removeprefix("vary_"): value for key, value in changes.items() if key != "vary"}
        self.variation = files.parse(Variation, USUAL.scaled(share) | own, origin)
        self._changes = {"vary": share} if share != default else {}
        self._changes |= {f"vary_{name}": getattr(self.variation, name) for name in own}
        if self.variation.dead:
            check_choice("input", self.variation.dead, [port.name for port in world.inputs])
        self.rows = world.rows + 1 + _SENSOR_ROWS * len(self.inputs) + _MOTOR_ROWS * len(self.outputs)

    @property
    def settings(self) -> dict[str, Any]:
        return self.world.settings | self._changes

    def architecture(self) -> Network:
        return dataclasses.replace(self.world.architecture(), task_settings=self.settings)

    def lessons(self) -> list[Task]:
        return [Varied(lesson, **self._changes) for lesson in self.world.lessons()]

    def kernels(self) -> tuple[Any, Any, NDArray[np.void]]:
        c = np.zeros((), CONSTANTS)
        c["reset"], c["step"], c["world"] = self.world.link()
        c["first_row"], c["inputs"], c["outputs"] = self.world.rows, len(self.inputs), len(self.outputs)
        for name in AMOUNTS:
            c[name] = getattr(self.variation, name)
        for index, port in enumerate(self.inputs):
            c["sensor"][index] = (
                *port.value,
                port.name != self.variation.dead,
                port.raw[1] - port.raw[0] > 1,
            )
        c["middle"][: len(self.outputs)] = [sum(port.value) / 2 for port in self.outputs]
        return _reset, _step, c

    def running(self) -> KernelTask:
        """The world inside, in the episodes now running."""
        world = copy.copy(self.world)
        vars(world).update({name: vars(self)[name] for name in ("state", "_count") if name in vars(self)})
        return world

    def scene(self) -> Scene | None:
        return self.running().scene()

    def pose(self) -> Signals | None:
        return self.running().pose()


@dataclass(frozen=True)
class _Share:
    vary: Annotated[float, Field(ge=0, le=2)]


def nominal(task: Task) -> Task:
    """The task without any variation."""
    return task.world if isinstance(task, Varied) else task


# After the world's own rows come the latency, each sensor's rows and each motor's.
GAIN, OFFSET, TRUTH, _SENSOR_ROWS = range(4)
STRENGTH, COMMANDS, _MOTOR_ROWS = 0, 1, 1 + _HISTORY


@inline
def _sensor_row(c: Any, index: int) -> Any:
    return c.first_row + 1 + _SENSOR_ROWS * index


@inline
def _motor_row(c: Any, index: int) -> Any:
    return _sensor_row(c, c.inputs) + _MOTOR_ROWS * index


@inline
def _distort(c: Any, state: Rows, observations: Rows) -> None:
    for index in range(c.inputs):
        sensor, row = c.sensor[index], _sensor_row(c, index)
        truth = state[row + TRUTH] = observations[index]
        noise = c.noise * sensor.analog * (sensor.high - sensor.low)
        reading = truth * state[row + GAIN] + state[row + OFFSET] + uniform(state, -noise, noise)
        observations[index] = clip(reading, sensor.low, sensor.high if sensor.alive else sensor.low)


@physics(CONSTANTS)
def _reset(c: Any, state: Rows, actions: Rows, observations: Rows) -> None:
    call(c.reset, c.world, state, actions, observations)
    state[c.first_row] = uniform(state, 0.0, c.latency)
    for index in range(c.inputs):
        sensor, row = c.sensor[index], _sensor_row(c, index)
        state[row + GAIN] = 1 + sensor.analog * uniform(state, -c.gain, c.gain)
        state[row + OFFSET] = sensor.analog * (sensor.high - sensor.low) * uniform(state, -c.offset, c.offset)
    for index in range(c.outputs):
        state[_motor_row(c, index) + STRENGTH] = 1 + uniform(state, -c.mismatch, c.mismatch)
    _distort(c, state, observations)


@physics(CONSTANTS)
def _step(c: Any, state: Rows, actions: Rows, observations: Rows) -> None:
    latency = state[c.first_row]
    for index in range(c.outputs):
        row = _motor_row(c, index)
        for age in range(_HISTORY - 1, 0, -1):
            state[row + COMMANDS + age] = state[row + COMMANDS + age - 1]
        state[row + COMMANDS] = (actions[index] - c.middle[index]) * state[row + STRENGTH]
        # A late command shares this period with the one before it.
        actions[index] = c.middle[index]
        for age in range(_HISTORY):
            actions[index] += state[row + COMMANDS + age] * np.maximum(1 - abs(latency - age), 0.0)
    for index in range(c.inputs):  # the world may read what it last showed
        observations[index] = state[_sensor_row(c, index) + TRUTH]
    call(c.step, c.world, state, actions, observations)
    _distort(c, state, observations)
