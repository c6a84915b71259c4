import json

import pytest

import enmhw
from enmhw.compiler.for_robot import task_on
from enmhw.targets.processes import pty
from enmhw.targets.robots import tether
from tests.robots.support import HERE, braitenberg, follower
from tests.support import cli


def test_run_evolves_for_a_robot_and_verifies_in_its_units(tmp_path):
    (room := tmp_path / "room.toml").write_text(
        "width = 900\nheight = 900\nobstacles = [{ size = [90, 60] }]"
    )
    quick = [
        "--set",
        f"arena={room}",
        "--set",
        "steps=20",
        "--set",
        "goal=0",
        "--generations",
        5,
        "--effort",
        0.01,
    ]
    printed = cli("run", "avoid", "--robot", "alvik", *quick, "-o", tmp_path / "run").stdout
    assert "no difference" in printed and "enmhw flash" in printed
    program = enmhw.load_program(tmp_path / "run" / "firmware" / "program.json")
    assert (program.robot.name, program.task_settings["robot"], program.outputs[0].raw) == (
        "alvik",
        "alvik",
        (-700, 700),
    )
    assert '<path d="M' in (tmp_path / "run" / "report.html").read_text("utf-8")


def test_a_robot_that_cannot_play_the_task_is_refused_before_the_search(tmp_path):
    assert (
        '"battery", which alvik lacks'
        in cli("run", "homing", "--robot", "alvik", status=2, cwd=tmp_path).stderr
    )
    assert not list(tmp_path.iterdir())


def test_evaluate_plays_through_the_robot_and_shows_each_fault():
    command = ["evaluate", HERE / "avoid-diy-uno.json", "--robot", "diy-uno", "--episodes", 64, "--json"]
    result = json.loads(cli(*command).stdout)
    assert result["integer"]["mean"] > 0.9 * result["float"]["mean"] > 0.3
    assert list(result["robustness"]["dead"]) == ["d0", "d1", "d2", "d3", "d4"]


def test_on_another_robot_commands_keep_their_meaning():
    network = braitenberg("khepera1", task="avoid", task_settings={"robot": "khepera1"})
    world = task_on("epuck2", None, network).world
    assert (world.profile.name, world.top_speed, world.period) == ("epuck2", 80, 0.15)
    assert task_on("khepera1", None, network).settings == network.task_settings


def test_an_image_that_will_not_drive_says_so(tmp_path):
    enmhw.save(braitenberg("alvik"), tmp_path / "net.json")
    command = ["build", "net.json", "--target", "micropython", "-o", "out"]
    assert "Add --robot to make it drive" in cli(*command, cwd=tmp_path).stdout
    assert "stands alone" in cli(*command, "--robot", "alvik", cwd=tmp_path).stdout


@pytest.mark.parametrize(("robot", "remedy"), [(None, "with --target"), ("khepera1", "enmhw drive")])
def test_flash_never_guesses_the_board(robot, remedy):
    with pytest.raises(enmhw.InputError, match=remedy):
        enmhw.flash(follower("p0"), robot=robot)


def test_a_board_on_a_port_is_named_only_if_it_is_known():
    network = follower("p0")
    with enmhw.emulate(network) as emulation, enmhw.connect(network, port=emulation.port) as device:
        assert enmhw.verify(network, device, steps=1).ran_on.startswith("a board on port")


def test_a_silent_robot_that_needs_our_firmware_asks_for_it(monkeypatch):
    monkeypatch.setattr(tether, "_BOOT_SECONDS", 0.1)
    with pty() as (_, port), pytest.raises(enmhw.ToolError, match="once `enmhw flash` has"):
        enmhw.check("diy-uno", port)
