import shlex

import pytest

import enmhw
from enmhw import profile, ready_made
from enmhw.sim.rollout import fitness
from enmhw.sim.tasks import resolve
from tests.support import cli


@pytest.mark.parametrize("name", ready_made.names())
def test_each_is_small_does_its_task_and_says_how_it_was_made(name):
    network = enmhw.ready(name)
    task = resolve(None, network)
    assert network.parameters <= 40
    assert fitness(network, task, 16 * task.sample, seed=9).mean >= 0.95 * task.goal
    assert shlex.split(network.meta["command"])[:3] == ["enmhw", "run", network.task]


@pytest.mark.parametrize("robot", profile.names())
def test_each_robot_has_one_that_drives_it_forward(robot):
    program = enmhw.compile(enmhw.ready(f"avoid-{robot}"), robot=robot).program
    assert program.task_settings == {"robot": robot}
    nothing_in_sight = [int(program.robot.kind(port.name).reading(0)) for port in program.inputs]
    assert enmhw.predict(program, [nothing_in_sight] * 5)[-1].min() > 0


def test_a_file_of_the_default_name_is_not_overwritten(tmp_path):
    cli("ready", "Homing", cwd=tmp_path)
    assert enmhw.load(tmp_path / "homing.json") == enmhw.ready("homing")
    enmhw.save(enmhw.ready("foraging"), tmp_path / "homing.json")
    assert "would be lost" in cli("ready", "homing", cwd=tmp_path, status=2).stderr
    assert enmhw.load(tmp_path / "homing.json").task == "foraging"
