"""A task as a robot's own hardware presents it: raw readings in, wheel commands out."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enmhw.profile import Profile
from enmhw.sim.episodes import Keys
from enmhw.sim.task import Scene, Signals, Task
from enmhw.sim.variation import Varied, nominal
from enmhw.sim.worlds.rover import Rover


def rover_of(task: Task | None) -> Rover | None:
    """The world of a task that a robot on two wheels can play."""
    world = None if task is None else nominal(task)
    return world if isinstance(world, Rover) else None


def embodied(task: Task | None, profile: Profile) -> "Embodied | None":
    """The task as a program for this robot meets it, if a robot can play it."""
    if isinstance(task, Embodied):
        return task
    return Embodied(task, profile) if task and rover_of(task) else None


class Embodied(Task):
    """Distances come from the task's input of the same name; light and floor from the robot's pose."""

    def __init__(self, task: Task, profile: Profile) -> None:
        rover = rover_of(task)
        assert rover is not None
        self.stand_in_for(task)
        self.task, self.profile = task, profile
        self.inputs, self.outputs = profile.sensor_ports(profile.sensors), profile.wheel_ports()
        gains = np.array([[wheel.gain] for wheel in profile.wheels.pair])
        self._throttle_per_unit = gains * profile.wheels.unit / rover.top_speed

    @property
    def settings(self) -> dict[str, Any]:
        return self.task.settings

    def reset(self, keys: Keys) -> Signals:
        self.task = copy.copy(self.task)
        return self._readings(self.task.reset(keys))

    def step(self, actions: Signals) -> tuple[Signals, Signals, NDArray[np.bool_]]:
        observations, rewards, ended = self.task.step((1 + actions * self._throttle_per_unit) / 2)
        return self._readings(observations), rewards, ended

    def scene(self) -> Scene | None:
        return self.task.scene()

    def pose(self) -> Signals | None:
        return self.task.pose()

    def _readings(self, observations: Signals) -> Signals:
        values = {port.name: row for port, row in zip(self.task.inputs, observations, strict=True)}
        world = self.task.running() if isinstance(self.task, Varied) else self.task
        assert isinstance(world, Rover)
        readings = np.empty((len(self.inputs), observations.shape[1]))
        for row, (name, sensor) in enumerate(self.profile.sensors.items()):
            kind = self.profile.kind(name)
            if name in values:
                value = values[name]
            elif kind.measures == "light":
                value = world.light(np.radians(sensor.bearing))
            else:
                value = world.floor() * (kind.measures == "floor")
            readings[row] = self.profile.reading(name, kind.reading(value))
        return readings
