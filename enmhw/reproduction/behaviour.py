"""Which of an ancestor's habits outlast minimization."""

import numpy as np
from numpy.typing import NDArray

from enmhw.network import Network
from enmhw.pictures import charts
from enmhw.reproduction.agents import family
from enmhw.reproduction.experiment import Finding, Lab, spread
from enmhw.sim.rollout import recording
from enmhw.sim.worlds.foraging import TURN_LEFT, TURN_RIGHT, Foraging
from enmhw.sim.worlds.homing import Homing

NEAR, LAST_STEPS = 150, 10  # mm from the lamp, at the end of life


def quirks(lab: Lab) -> Finding:
    """A2's habits, such as the distance that it keeps from walls, survive in its minimized forms."""
    group = family(lab, "A2")
    (lanes, side), *others = (_habits(agent.network) for agent in (group.ancestor, *group.descendants))
    alike = sum(own.argmax() == lanes.argmax() and hand == side for own, hand in others)
    cells = range(len(lanes))
    lines = {"ancestor": (cells, lanes), "descendants": (cells, np.mean([own for own, _ in others], axis=0))}
    return Finding(
        "An ancestor's quirks survive in all of its minimized forms",
        "A2 keeps one cell from walls in every run (10 runs)",
        f"A2 mostly keeps {lanes.argmax()} cells from walls and turns {side}; so do {alike} of {len(others)}",
        bool(alike == len(others)),
        charts.curves(
            lines, "cells from the nearest wall", "share of steps outside the food zone", style="o-"
        ),
    )


def _habits(network: Network) -> tuple[NDArray[np.float64], str]:
    """The share of time at each distance from a wall while exploring, and the side that it turns to more."""
    world = Foraging()
    life = recording(network, world)
    x, y, _ = life.lived(life.poses).astype(int)
    from_wall = np.min([x, y, world.size - 1 - x, world.size - 1 - y], axis=0)
    exploring = (x >= world.zone_width) | (y >= world.zone_height)
    lanes = np.bincount(from_wall[exploring], minlength=world.size // 2) / exploring.sum()
    actions = life.lived(life.actions).mean(axis=1)
    return lanes, "left" if actions[TURN_LEFT] > actions[TURN_RIGHT] else "right"


def no_recharge(lab: Lab) -> Finding:
    """With the charger gone, F1 waits near the light, and its minimized form does not."""
    group = family(lab, "F1")
    distances = [_distances(agent.network) for agent in (group.ancestor, *group.descendants)]
    before, *after = (100 * float(np.mean(steps[-LAST_STEPS:] < NEAR)) for steps in distances)
    steps = range(len(distances[0]))
    lines = {
        "ancestor": (steps, distances[0].mean(axis=1)),
        "descendants": (steps, np.mean(distances[1:], axis=(0, 2))),
    }
    return Finding(
        "With no recharge F1 mostly waits near the light, and its minimized forms half as much or less",
        "F1 waits there; its minimized form does not (1 network)",
        f"within {NEAR} mm for {before:.0f}% of its last {LAST_STEPS} steps; minimized, {spread(after, 0)}% "
        f"({len(after)} runs)",
        before > 50 and bool(np.median(after) <= before / 2),
        charts.curves(lines, "step", "mean distance from the lamp, mm"),
    )


def _distances(network: Network) -> NDArray[np.float64]:
    """From the lamp, as [step, episode]."""
    world = Homing(charger_radius=0)
    poses = recording(network, world).poses
    return np.asarray(np.hypot(poses[:, 0], world.height - poses[:, 1]), np.float64)
