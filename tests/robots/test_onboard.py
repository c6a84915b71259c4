"""The e-puck2's, Khepera IV's and Alvik's loops on the host, with the simulator behind the vendor's API."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time

import pytest

import enmhw
from enmhw import targets
from enmhw.targets import ports
from enmhw.targets.robots.emulator import emulate_robot
from tests.robots.support import HERE, PATIENCE, Watched, cramped, expected_commands, hasty, wait_for
from tests.targets.boards import require_board

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="an emulated robot needs a pty")

ROBOTS = ["epuck2", "khepera4", "alvik"]


class World(Watched):
    """What is behind the stand-in: no boot banner, and a button."""

    button, looks = 0, 0

    def answer(self, command):
        self._booted = True
        if command != "U":
            return super().answer(command)
        self.looks += 1
        return f"u,{self.button}\r\n".encode()


class Onboard:
    def __init__(self, world, emulation, line):
        self.world, self.emulation, self.line, self.said = world, emulation, line, b""

    def says(self, words):
        with contextlib.suppress(OSError):
            self.said += self.line.read(256)
        return words in self.said

    def ask(self, command, answer):
        """Until the robot has booted."""
        wait_for(lambda: self.line.write(command) and (time.sleep(0.05) or self.says(answer)))

    def arm(self):
        self.line.write(b"ARM\r\n")
        wait_for(lambda: len(self.world.moves) > 2)

    def set_button(self, down):
        self.world.button, looks = down, self.world.looks
        wait_for(lambda: self.world.looks > looks + 100)

    def assert_stops_for_good(self):
        wait_for(lambda: self.world.commands[-1] == (0, 0))
        moves = len(self.world.moves)
        time.sleep(0.1)
        assert len(self.world.moves) == moves


@pytest.fixture
def onboard(robot, monkeypatch, tmp_path):
    program = hasty(robot)
    require_board(board := program.robot.onboard.board)
    image = targets.build(program, board, tmp_path).path
    driver = tmp_path / ("enmhw_harness.py" if robot == "alvik" else "robot_driver.c")
    # A busy machine can hold any process up for the watchdog's quarter of a second.
    text, count = re.subn(r"= 250\b", "= 2000", driver.read_text())
    assert count == 1
    driver.write_text(text)
    with emulate_robot(cramped(robot), World) as world:
        monkeypatch.setenv("ENMHW_STAND_IN_WORLD", world.port)
        monkeypatch.setenv("MICROPYPATH", f".:{HERE}:.frozen")
        with (
            targets.emulate(program, board, image=image) as emulation,
            ports.open_port(emulation.port, 115200) as line,
        ):
            onboard = Onboard(world, emulation, line)
            onboard.ask(b"N\r", b"n,")
            assert not world.moves
            yield onboard


@pytest.mark.parametrize("robot", ROBOTS)
def test_once_armed_it_drives_as_the_program_does_until_a_key(robot, onboard):
    onboard.arm()
    expected = [command for command in expected_commands(hasty(robot), cramped(robot), 40) if any(command)]
    wait_for(lambda: len(onboard.world.moves) >= len(expected))
    onboard.line.write(b" ")
    onboard.assert_stops_for_good()
    assert onboard.world.moves[: len(expected)] == expected
    wait_for(lambda: onboard.says(b"stopped: a key was pressed"))


@pytest.mark.parametrize("robot", ROBOTS)
def test_disarmed_it_answers_verify_and_the_tether(robot, onboard):
    program, port = hasty(robot), onboard.emulation.port
    onboard.line.close()
    with enmhw.connect(program, program.robot.onboard.board, port) as device:
        assert enmhw.verify(program, device, steps=200).passed
    assert not onboard.world.moves
    enmhw.drive(program, port=port, steps=10, timeout=PATIENCE)
    assert onboard.world.moves == expected_commands(program, cramped(robot), 10)
    assert onboard.world.commands[-1] == (0, 0)


@pytest.mark.parametrize("robot", ["epuck2", "alvik"])
def test_the_button_arms_and_stops(robot, onboard):
    onboard.set_button(0)
    onboard.set_button(1)
    assert not onboard.world.moves
    onboard.set_button(0)
    wait_for(lambda: onboard.world.moves)
    onboard.set_button(1)
    onboard.set_button(0)
    onboard.assert_stops_for_good()


@pytest.mark.parametrize("robot", ["khepera4", "alvik"])
def test_a_failed_read_stops_it(robot, onboard):
    onboard.arm()
    onboard.world.mishap = lambda command: b"z\r\n" if command == "N" else None
    onboard.assert_stops_for_good()
    wait_for(lambda: onboard.says(b"stopped: a sensor failed"))


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_watchdog_stops_a_loop_that_stalls(robot, onboard):
    onboard.arm()
    stall = b"hang\r\n" if robot == "alvik" else b""
    onboard.world.mishap = lambda command: stall if command == "N" else None
    onboard.assert_stops_for_good()


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_tethered_speed_does_not_last(robot, onboard):
    onboard.line.write(b"D,-20,30\r")
    wait_for(lambda: onboard.says(b"the tether fell silent"))
    assert onboard.world.commands[-2:] == [(-20, 30), (0, 0)]


@pytest.mark.parametrize("robot", ["khepera4"])
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_the_khepera_stops_when_its_program_is_killed(robot, name, monkeypatch, request):
    started, popen = [], subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda self, *a, **k: started.append(self) or popen(self, *a, **k)
    )
    onboard = request.getfixturevalue("onboard")
    onboard.arm()
    (firmware,) = (process for process in started if str(process.args[0]).endswith("/firmware"))
    os.kill(firmware.pid, getattr(signal, name))
    onboard.assert_stops_for_good()
