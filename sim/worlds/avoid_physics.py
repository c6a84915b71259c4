"""The kernels of `avoid`: a rover among cylinders and boxes, which a touch ends."""

from typing import Any

import numpy as np

from enmhw.profile.parts import MOST_SENSORS
from enmhw.sim.kernel_task import ENDED, REWARD, physics
from enmhw.sim.lane_math import clip, cos, sin, uniform
from enmhw.sim.lanes import Lanes, Rows, bits, floats, inline, words
from enmhw.sim.worlds.avoid_arena import MOST_OBSTACLES
from enmhw.sim.worlds.rover import AFTER_POSE, HEADING, X, Y, distance_to_wall, roll, steer, throttle

CELLS = 8  # along each wall
_PLACES_TO_TRY = 64

# A bit for each cell that the robot has entered, in two words; their number; then each obstacle's rows.
VISITED, COVERED, FIRST_OBSTACLE = AFTER_POSE, AFTER_POSE + 2, AFTER_POSE + 3
# A cylinder's radius is its HALF_WIDTH.
CENTRE_X, CENTRE_Y, HALF_WIDTH, HALF_HEIGHT, OBSTACLE_ROWS = range(5)

# A sensor's place and direction on the robot, and the angle from its middle ray to the outer two.
SENSOR = np.dtype([(name, "f4") for name in ("x", "y", "cos", "sin", "edge_cos", "edge_sin", "near", "far")])
# The least and the most of each of its rows.
OBSTACLE = np.dtype([("low", "f4", OBSTACLE_ROWS), ("high", "f4", OBSTACLE_ROWS)])
CONSTANTS = np.dtype(
    [
        *((name, "i4") for name in ("sensors", "cylinders", "obstacles")),  # cylinders come first
        *((name, "f4") for name in ("width", "height", "radius", "margin", "track", "reach", "slip")),
        ("sensor", SENSOR, MOST_SENSORS),
        ("obstacle", OBSTACLE, 2 * MOST_OBSTACLES),
    ]
)


@inline
def _seen_from(state: Rows, obstacle: int, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    row = FIRST_OBSTACLE + OBSTACLE_ROWS * obstacle
    return (
        state[row + CENTRE_X] - x,
        state[row + CENTRE_Y] - y,
        state[row + HALF_WIDTH],
        state[row + HALF_HEIGHT],
    )


@inline
def _room(c: Any, state: Rows, x: Lanes, y: Lanes) -> Lanes:
    """The distance from a point to the nearest wall or obstacle."""
    room = np.minimum(np.minimum(x, c.width - x), np.minimum(y, c.height - y))
    for cylinder in range(c.cylinders):
        to_x, to_y, radius, _ = _seen_from(state, cylinder, x, y)
        room = np.minimum(np.sqrt(to_x * to_x + to_y * to_y) - radius, room)
    for box in range(c.cylinders, c.obstacles):
        to_x, to_y, half_width, half_height = _seen_from(state, box, x, y)
        across, along = np.maximum(abs(to_x) - half_width, 0.0), np.maximum(abs(to_y) - half_height, 0.0)
        room = np.minimum(np.sqrt(across * across + along * along), room)
    return room


@inline
def _cast(c: Any, state: Rows, x: Lanes, y: Lanes, dx: Lanes, dy: Lanes) -> Lanes:
    """How far a ray with the unit direction (dx, dy) travels."""
    gap = distance_to_wall(x, y, dx, dy, c.width, c.height)
    for cylinder in range(c.cylinders):
        to_x, to_y, radius, _ = _seen_from(state, cylinder, x, y)
        along = to_x * dx + to_y * dy
        # The root is not a number if the cylinder is aside or behind, and the minimum then keeps `gap`.
        gap = np.minimum(
            along - np.sqrt(along * abs(along) - to_x * to_x - to_y * to_y + radius * radius), gap
        )
    for box in range(c.cylinders, c.obstacles):
        to_x, to_y, half_width, half_height = _seen_from(state, box, x, y)
        per_x, per_y = 1 / dx, 1 / dy
        half_x, half_y = half_width * abs(per_x), half_height * abs(per_y)
        enters = np.maximum(to_x * per_x - half_x, to_y * per_y - half_y)
        leaves = np.minimum(to_x * per_x + half_x, to_y * per_y + half_y)
        gap = np.where((enters > 0) & (enters < np.minimum(leaves, gap)), enters, gap)
    return gap


@inline
def _closeness(sensor: Any, gap: Lanes) -> Lanes:
    share = clip((sensor.far - gap) * (1 / (sensor.far - sensor.near)), 0.0, 1.0)
    return share * share


@inline
def _turned(x: Lanes, y: Lanes, by_cos: Lanes, by_sin: Lanes) -> tuple[Lanes, Lanes]:
    return x * by_cos - y * by_sin, y * by_cos + x * by_sin


@inline
def _sense(c: Any, state: Rows, observations: Rows) -> None:
    """A sensor gives the mean of three rays, so what fills only a part of its beam seems further away."""
    ahead_x, ahead_y = cos(state[HEADING]), sin(state[HEADING])
    for index in range(c.sensors):
        sensor = c.sensor[index]
        x, y = _turned(ahead_x, ahead_y, sensor.x, sensor.y)
        x, y = x + state[X], y + state[Y]
        dx, dy = _turned(ahead_x, ahead_y, sensor.cos, sensor.sin)
        total = _closeness(sensor, _cast(c, state, x, y, dx, dy))
        for edge_sin in (sensor.edge_sin, -sensor.edge_sin):
            edge_x, edge_y = _turned(dx, dy, sensor.edge_cos, edge_sin)
            total += _closeness(sensor, _cast(c, state, x, y, edge_x, edge_y))
        observations[index] = total * (1 / 3)


@inline
def _enter_cell(c: Any, state: Rows) -> Lanes:
    """Marks the cell under the robot, and says whether it is new."""
    cell = words(state[X] * (CELLS / c.width)) + CELLS * words(state[Y] * (CELLS / c.height))
    bit, upper = words(1) << (cell & 31), cell >= 32
    first, second = bits(state[VISITED]), bits(state[VISITED + 1])
    state[VISITED] = bits(np.where(upper, first, first | bit))
    state[VISITED + 1] = bits(np.where(upper, second | bit, second))
    return (np.where(upper, second, first) & bit) == 0


@physics(CONSTANTS)
def _reset(c: Any, state: Rows, actions: Rows, observations: Rows) -> None:
    for index in range(c.obstacles):
        obstacle = c.obstacle[index]
        for part in range(OBSTACLE_ROWS):
            row = FIRST_OBSTACLE + OBSTACLE_ROWS * index + part
            state[row] = uniform(state, obstacle.low[part], obstacle.high[part])
    # The first place with half a radius to spare, or else the roomiest. Every episode draws equally often.
    best = floats(-1e9)
    for _ in range(_PLACES_TO_TRY):
        x, y = uniform(state, c.radius, c.width - c.radius), uniform(state, c.radius, c.height - c.radius)
        room = np.minimum(_room(c, state, x, y), 1.5 * c.radius + c.margin)
        state[X], state[Y] = np.where(room > best, x, state[X]), np.where(room > best, y, state[Y])
        best = np.maximum(room, best)
    state[HEADING] = uniform(state, -np.pi, np.pi)
    _enter_cell(c, state)
    _sense(c, state, observations)


@physics(CONSTANTS)
def _step(c: Any, state: Rows, actions: Rows, observations: Rows) -> None:
    left = roll(state, throttle(actions[0]), c.reach, c.slip)
    right = roll(state, throttle(actions[1]), c.reach, c.slip)
    x, y = steer(state, left, right, c.track)
    touches = _room(c, state, x, y) < c.radius + c.margin
    state[X], state[Y] = np.where(touches, state[X], x), np.where(touches, state[Y], y)

    # Backing into a cell earns nothing, or evolution may settle on driving backward, half blind.
    earned = floats(_enter_cell(c, state) & (left + right > 0)) * (1 / CELLS**2)
    state[REWARD] = np.where(touches, -state[COVERED], earned)
    state[COVERED] += earned
    state[ENDED] = touches
    _sense(c, state, observations)


KERNELS = (_reset, _step)
