"""Any robot must cover as much ground as it can, and touch nothing."""

import math
import os
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter

from enmhw import files, profile
from enmhw.errors import InputError
from enmhw.network import Network, Neuron, Port, Synapse
from enmhw.profile import Profile
from enmhw.sim.task import Box, NonNegative, Scene, Shape
from enmhw.sim.worlds import avoid_physics as physics
from enmhw.sim.worlds.avoid_arena import Arena, Obstacle
from enmhw.sim.worlds.rover import Rover

_CROSSINGS = 5  # at top speed, an episode is long enough to cross the arena this often
_MOST_STEPS = 100_000


@dataclass
class Avoid(Rover):
    """Fitness is the share of the arena's 8 × 8 cells that the robot first enters forward; 0 after a touch.

    A setting of 0 or None stands for what suits the robot. Lengths are in mm.
    """

    robot: Any = "epuck2"  # a name, a file, a `Profile` or its keys
    arena: Any = None  # a file, an `Arena` or its keys
    top_speed: NonNegative = 0  # mm/s
    period: NonNegative = 0
    steps: Annotated[int, Field(ge=0, le=_MOST_STEPS)] = 0
    margin: NonNegative = 5  # coming this near counts as a touch
    slip: Annotated[float, Field(ge=0, le=1)] = 0.05
    hidden: Annotated[int, Field(ge=0, le=1000)] = 0
    goal: float = 0.2

    name = "avoid"
    vary = 1
    fresh_starts = 1

    def __post_init__(self) -> None:
        self.profile, plan = _profile(self.robot), _arena(self.arena)
        # Files are recorded by their contents, so that a controller file stands alone.
        built_in = self.profile.name in profile.names() and self.profile == profile.find_profile(
            self.profile.name
        )
        self.robot = self.profile.name if built_in else profile.to_document(self.profile)
        if plan is not None:
            self.arena = TypeAdapter(Arena).dump_python(plan, mode="json", exclude_defaults=True)
        self._given = super().settings | {"robot": self.robot}

        self.plan = plan or Arena.around(self.profile.radius)
        self.top_speed = self.top_speed or self.profile.wheels.top_speed
        self.period = self.period or self.profile.period
        reach, across = self.top_speed * self.period, (self.plan.width + self.plan.height) / 2
        self.steps = self.steps or min(math.ceil(_CROSSINGS * across / max(reach, 1e-6)), _MOST_STEPS)
        self.sensors = {name: s for name, s in self.profile.measuring("distance").items() if s.gain}
        self.inputs = tuple(Port(name, (0, 1023), (0, 1)) for name in self.sensors)
        self.rows = physics.FIRST_OBSTACLE + physics.OBSTACLE_ROWS * len(self._obstacles)

        if not self.sensors:
            raise InputError(f"{self.profile.name} has no working sensor that measures distance")
        if reach > self.profile.radius:
            raise InputError(
                f"a step would be {reach:g} mm, more than the robot's radius: lower top_speed or period"
            )
        if min(self.plan.width, self.plan.height) < 3 * self.profile.radius + 2 * self.margin:
            raise InputError(
                f"the arena is too small for a robot of {2 * self.profile.radius:g} mm. Is it in mm?"
            )

    @property
    def settings(self) -> dict[str, Any]:
        return self._given

    @property
    def _obstacles(self) -> list[Obstacle]:
        return self.plan.cylinders + self.plan.boxes

    def architecture(self) -> Network:
        """Each neuron reads every sensor and every neuron's last value; motors also read hidden ones."""
        hidden, motors = [f"h{index}" for index in range(self.hidden)], ["m0", "m1"]
        sources = [(port.name, 0) for port in self.inputs] + [(name, 1) for name in hidden + motors]
        synapses = [
            Synapse(source, name, 1.0, delay) for name in hidden + motors for source, delay in sources
        ]
        synapses += [Synapse(source, name, 1.0) for name in motors for source in hidden]
        return self.network([Neuron(name, "sigmoid", 1.0) for name in hidden + motors], synapses, motors)

    def kernels(self) -> tuple[Any, Any, NDArray[np.void]]:
        c, plan, radius = np.zeros((), physics.CONSTANTS), self.plan, self.profile.radius
        c["sensors"], c["cylinders"], c["obstacles"] = (
            len(self.sensors),
            len(plan.cylinders),
            len(self._obstacles),
        )
        c["width"], c["height"], c["radius"], c["margin"] = plan.width, plan.height, radius, self.margin
        c["track"], c["reach"], c["slip"] = self.profile.wheels.track, self.top_speed * self.period, self.slip
        for index, (name, sensor) in enumerate(self.sensors.items()):
            kind = self.profile.kind(name)
            facing, edge = _direction(sensor.bearing), _direction(kind.beam / 2)
            c["sensor"][index] = (*(sensor.at or radius * facing), *facing, *edge, kind.near, kind.far)
        for index, obstacle in enumerate(self._obstacles):
            first, second = obstacle.extents
            least, most = ((first, second),) * 2 if obstacle.size else ((first, 0), (second, 0))
            c["obstacle"][index] = (
                (*(obstacle.at or (0, 0)), *least),
                (*(obstacle.at or (plan.width, plan.height)), *most),
            )
        return *physics.KERNELS, c

    def scene(self) -> Scene:
        rows = (
            self.state[0, physics.FIRST_OBSTACLE : self.rows, 0].reshape(-1, physics.OBSTACLE_ROWS).tolist()
        )
        discs = tuple(Shape("obstacle", x, y, radius) for x, y, radius, _ in rows[: len(self.plan.cylinders)])
        boxes = tuple(Box(x - dx, y - dy, 2 * dx, 2 * dy) for x, y, dx, dy in rows[len(discs) :])
        return Scene(self.plan.width, self.plan.height, "mm", self.profile.radius, discs, boxes)


def _direction(degrees: float) -> NDArray[np.float64]:
    return np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])


def _profile(robot: Any) -> Profile:
    if isinstance(robot, Profile | str | os.PathLike):
        return profile.find_profile(robot)
    return files.parse(Profile, robot, "robot")


def _arena(arena: Any) -> Arena | None:
    if isinstance(arena, str | os.PathLike):
        return files.parse(Arena, files.read_toml(arena), arena)
    return None if arena is None else files.parse(Arena, arena, "arena")
