import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import enmhw
from enmhw import InputError, controller_file, profile
from enmhw.sim.episodes import Episodes
from enmhw.sim.policy import FloatPolicy
from enmhw.sim.population import Population
from enmhw.sim.rollout import rollout
from enmhw.sim.scoring import Scorer
from enmhw.sim.tasks import task_for
from tests.robots.support import HERE, rewired

ROOM = """
width = 500
height = 400
obstacles = [{ at = [150, 200], radius = 40 }, { at = [350, 150], size = [80, 120] }]
"""


class Steady:
    def __init__(self, left, right):
        self.wheels = np.array([[left], [right]])

    def reset(self, count):
        pass

    def act(self, observations):
        return np.broadcast_to((1 + self.wheels) / 2, (2, observations.shape[1]))


@pytest.fixture
def room(tmp_path):
    (tmp_path / "room.toml").write_text(ROOM)
    return tmp_path / "room.toml"


def clearance(x, y):
    """In ROOM, worked out afresh."""
    box = np.hypot(np.maximum(abs(x - 350) - 40, 0), np.maximum(abs(y - 150) - 60, 0))
    return np.minimum.reduce([x, 500 - x, y, 400 - y, np.hypot(x - 150, y - 200) - 40, box])


@pytest.mark.parametrize("robot", ["epuck2", "diy-uno"])
def test_sensors_agree_with_rays_that_are_marched(robot, room):
    task, body = enmhw.task("avoid", robot=robot, arena=room, vary=0), profile.find_profile(robot)
    observations = task.reset(Episodes(100).keys())
    x, y, heading = task.pose()
    assert clearance(x, y).min() > body.radius
    for seen, (name, sensor) in zip(observations, body.measuring("distance").items(), strict=True):
        kind, bearing, values = body.kind(name), np.radians(sensor.bearing), []
        mount = complex(*sensor.at) if sensor.at else body.radius * np.exp(1j * bearing)
        gaps = np.arange(0, kind.far + 1, 0.1)[:, np.newaxis]
        for edge in np.radians([-kind.beam / 2, 0, kind.beam / 2]):
            points = x + 1j * y + (mount + gaps * np.exp(1j * (bearing + edge))) * np.exp(1j * heading)
            values.append(
                kind.closeness(np.where(clearance(points.real, points.imag) <= 0, gaps, 1e3).min(0))
            )
        assert seen.max() > 0.05
        assert np.quantile(abs(seen - np.mean(values, axis=0)), 0.98) < 0.005  # a march can miss a corner


def test_a_touch_ends_the_episode_and_costs_everything(room):
    life = rollout(enmhw.task("avoid", arena=room, vary=0, slip=0), Steady(1, 1), Episodes(64), record=True)
    assert life.fitness == pytest.approx(0, abs=1e-6)
    x, y, heading = life.poses[life.lengths - 1, :, np.arange(64)].T
    assert clearance(x, y).min() >= 42 - 1e-3
    assert clearance(x + 12.9 * np.cos(heading), y + 12.9 * np.sin(heading)).max() < 42 + 1e-3


def test_fitness_is_the_share_of_cells_entered():
    network = enmhw.load(HERE / "avoid-diy-uno.json")
    task = task_for(network)
    life = rollout(task, FloatPolicy(task, network), Episodes(32), record=True)
    cells = (life.poses[:, :2] // (task.world.plan.width / 8)).astype(int)
    clean = np.flatnonzero(life.lengths == task.steps)
    entered = np.array([len({*map(tuple, cells[..., episode])}) - 1 for episode in clean])
    assert len(clean) > 20
    assert set(np.rint(64 * life.fitness[clean]) - entered) <= {0, 1}  # the last move is not recorded
    compiled = Scorer(task, Population.of([network]))(Population.of([network]), Episodes(32))
    assert compiled.mean() == pytest.approx(life.fitness.mean(), abs=0.05)


def test_backing_into_cells_earns_nothing():
    task = enmhw.task("avoid", arena={"width": 1000, "height": 1000}, steps=12, vary=0, slip=0)
    ahead, back = (rollout(task, Steady(way, way), Episodes(64)).fitness for way in (1, -1))
    assert ahead.mean() > 0.01
    assert not back.any()


def test_neither_circling_nor_driving_blind_scores_well():
    task = enmhw.task("avoid")
    for right in np.linspace(-1, 1, 11):
        assert rollout(task, Steady(1, right), Episodes(128)).fitness.mean() < task.goal / 4


def test_a_controller_file_holds_its_robot_and_its_arena(room):
    task = enmhw.task("avoid", robot=rewired("alvik", d1={"gain": 0}), arena=str(room), vary_gain="0.1")
    room.unlink()
    text = controller_file.dumps(task.architecture())
    again = task_for(controller_file.from_document(json.loads(text), "saved"))
    assert [port.name for port in again.inputs] == ["d0", "d2", "d3", "d4"]
    assert json.loads(json.dumps(again.settings)) == json.loads(text)["task_settings"] == task.settings
    keys = Episodes(4).keys()
    assert np.array_equal(pickle.loads(pickle.dumps(again)).reset(keys), task.reset(keys))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"robot": "epuck"}, 'did you mean "epuck2"'),
        ({"top_speed": 1000}, "more than the robot's radius"),
        ({"arena": {"width": 0.8, "height": 0.8}}, "Is it in mm"),
        (
            {"arena": {"width": 800, "height": 800, "obstacles": [{"at": [1, 1]}]}},
            'either "radius" or "size"',
        ),
        ({"arena": {"width": 800, "height": 800, "obstacles": [{"at": [900, 1], "radius": 5}]}}, "outside"),
        ({"vary_latency": 4}, "less than or equal to 3"),
        ({"vary_gian": 0.1}, 'did you mean "vary_gain"'),
        ({"vary_dead": "p9"}, 'no input "p9"'),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        enmhw.task("avoid", **settings)


def test_avoid_varies_by_default_and_homing_when_asked():
    assert enmhw.task("avoid").variation.latency > 1
    assert not hasattr(enmhw.task("homing"), "variation")
    assert enmhw.task("homing", vary=1).variation == enmhw.task("avoid").variation
    keys = Episodes(40).keys()
    assert np.array_equal(enmhw.task("homing", vary=0).reset(keys), enmhw.task("homing").reset(keys))


def test_sensors_vary_by_as_much_as_is_asked():
    keys = Episodes(2000).keys()
    truth = enmhw.task("homing").reset(keys)
    middling = (truth > 0.2) & (truth < 0.7)
    gains = enmhw.task("homing", vary_gain=0.2).reset(keys)[middling] / truth[middling]
    assert (gains.min(), gains.max()) == pytest.approx((0.8, 1.2), abs=0.005)
    for name in ("vary_offset", "vary_noise"):
        shifts = (enmhw.task("homing", **{name: 0.1}).reset(keys) - truth)[middling]
        assert (shifts.min(), shifts.max()) == pytest.approx((-0.1, 0.1), abs=0.002)
    dead = enmhw.task("homing", vary_dead="battery").reset(keys)
    assert np.array_equal(dead[:-1], truth[:-1]) and not dead[-1].any()


def test_motors_vary_by_as_much_as_is_asked():
    def poses(**settings):
        task = enmhw.task("avoid", vary=0, slip=0, arena={"width": 1e4, "height": 1e4}, steps=6, **settings)
        life = rollout(task, Steady(0.5, 0.5), Episodes(500), record=True)
        return life.poses[..., life.lengths == 6]

    late = poses(vary_latency=2)
    lost = 5 - np.hypot(*(late[5, :2] - late[0, :2])) / 6.45  # in periods
    assert (lost.min(), lost.mean(), lost.max()) == pytest.approx((0, 1, 2), abs=0.08)
    headings = np.unwrap(poses(vary_mismatch=0.1)[:, 2], axis=0)
    assert abs(headings[1] - headings[0]).max() == pytest.approx(0.2 * 6.45 / 52, rel=0.1)


def test_light_from_the_pose_is_what_homing_senses():
    task = enmhw.task("homing", noise=0)
    observations = task.reset(Episodes(500).keys())
    assert np.array([task.light(0), task.light(np.pi), task.floor()]) == pytest.approx(
        observations[8:11], abs=1e-4
    )


def test_fitness_falls_with_each_fault():
    network = enmhw.load(HERE / "avoid-diy-uno.json")
    unused = replace(network, synapses=tuple(s for s in network.synapses if s.source != "d4"))
    assert list(enmhw.robustness(unused, episodes=2).dead) == ["d0", "d1", "d2", "d3"]
    found = enmhw.robustness(network, episodes=256)
    assert list(found.varied) == ["gain", "offset", "noise", "mismatch", "latency"]
    for fault in ("gain", "offset", "mismatch", "latency"):
        assert found.varied[fault][-1].fitness.mean < found.varied[fault][0].fitness.mean
    assert min(estimate.mean for estimate in found.dead.values()) < found.nominal.mean / 2
