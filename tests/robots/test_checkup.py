import math
import re
import subprocess
import sys

import pytest

import enmhw
from enmhw import profile
from enmhw.targets.robots import wheel_trials
from enmhw.targets.robots.emulator import SimulatedRobot, emulate_robot
from tests.robots.support import Watched, rewired
from tests.support import cli

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="an emulated robot needs a pty")

MISWIRED = rewired(
    "epuck2",
    p0={"channel": 2},
    p5={"channel": 5},
    p2={"gain": 0},
    p3={"gain": 1.3, "offset": 120},
    l4={"gain": -1, "offset": 4095},
    wheels={"left": {"channel": 1, "gain": 0.9}, "right": {"channel": 0, "gain": -1.05}},
)


class Person:
    """Does what each question asks of the true robot, and says what that robot did."""

    def __init__(self, emulated, consent="yes"):
        self.emulated, self.robot, self.consent = emulated, emulated.robot, consent

    def __call__(self, question):
        truth, self.robot.shown = self.robot.profile, {}
        if card := re.search(r"card (\d+) mm in front of (\w+)", question):
            for name, sensor in truth.measuring("distance").items():  # neighbours see it further off
                if (aside := abs(sensor.bearing - truth.sensors[card[2]].bearing)) < 35:
                    self.robot.shown[name] = truth.kind(name).reading_at(int(card[1]) * (1 + aside / 60))
        elif other := re.search(r"(?:lamp right in front of|Put) (\w+) \(", question):
            self.robot.shown[other[1]] = truth.kind(other[1]).reading(1)
        elif "May " in question:
            assert self.robot.motors == (0, 0)
            return self.consent
        elif "Which" in question or "mm " in question:
            assert self.robot.motors == (0, 0)
            return self.describe(question, *self.last_speeds())
        return ""

    def last_speeds(self):
        wheels = self.robot.profile.wheels
        return (self.emulated.moves[-1][wheel.channel] * wheel.gain * wheels.unit for wheel in wheels.pair)

    def describe(self, question, left, right):
        if "Which wheel" in question:
            return "Left" if left else "r" if right else "none"
        if "Which way" in question:
            return "forward" if left + right > 0 else "b"
        turn = (right - left) * wheel_trials.ROLL_SECONDS / self.robot.profile.wheels.track or 1e-9
        radius = (left + right) / 2 * wheel_trials.ROLL_SECONDS / turn
        mm = radius * (math.sin(turn) if "ahead" in question else 1 - math.cos(turn))
        return f"{mm:.1f} mm".replace(".", ",")


@pytest.fixture(autouse=True)
def instant_trials(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += max(seconds, 1e-9)

    monkeypatch.setattr(wheel_trials, "time", Clock())


def emulated_as(truth):
    return emulate_robot(SimulatedRobot(profile.find_profile(truth)), Watched)


def verdicts(checkup):
    return {finding.part: finding.verdict for finding in checkup.findings if finding.verdict != "ok"}


@pytest.mark.parametrize("robot", profile.names())
def test_a_sound_robot_passes(robot):
    with emulated_as(robot) as emulated:
        checkup = enmhw.check(robot, emulated.port, Person(emulated), timeout=10)
    assert verdicts(checkup) == {}
    assert len(checkup.findings) == len(checkup.profile.sensors) + 2


def test_swapped_reversed_and_dead_parts_are_named():
    with emulated_as(MISWIRED) as emulated:
        checkup = enmhw.check("epuck2", emulated.port, Person(emulated), timeout=10)
    assert verdicts(checkup) == {
        "p0": "swapped",
        "p2": "dead",
        "p5": "swapped",
        "l4": "reversed",
        "left wheel": "swapped",
        "right wheel": "swapped and reversed",
    }


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_dead_motor_is_named(side):
    with emulated_as(rewired("alvik", wheels={side: {"gain": 0}})) as emulated:
        assert verdicts(enmhw.check("alvik", emulated.port, Person(emulated), timeout=10)) == {
            f"{side} wheel": "dead"
        }


@pytest.mark.parametrize("answer", ["", "no", "yellow"])
def test_no_wheel_moves_without_consent(answer, tmp_path):
    with emulated_as("alvik") as emulated:
        checkup = enmhw.calibrate(
            "alvik", emulated.port, tmp_path / "a.toml", Person(emulated, answer), timeout=10
        )
    assert not emulated.moves
    assert verdicts(checkup) == {"left wheel": "not checked", "right wheel": "not checked"}


@pytest.mark.parametrize(
    "truth",
    [
        MISWIRED,
        rewired("diy-uno", d0={"channel": 5}, d2={"gain": 0.8, "offset": 20}, wheels={"left": {"gain": 0.8}}),
    ],
)
def test_calibration_recovers_the_true_robot(truth, tmp_path):
    with emulated_as(truth) as emulated:
        enmhw.calibrate(truth.name, emulated.port, tmp_path / "mine.toml", Person(emulated), timeout=10)
        assert set(
            verdicts(
                enmhw.check(tmp_path / "mine.toml", emulated.port, Person(emulated), timeout=10)
            ).values()
        ) <= {"dead"}
    mine = profile.find_profile(tmp_path / "mine.toml")
    for name, sensor in truth.sensors.items():
        found = mine.sensors[name]
        assert (found.channel, found.gain) == pytest.approx((sensor.channel, sensor.gain), abs=0.01)
        assert found.offset == pytest.approx(sensor.offset, abs=2)
    for found, wheel in zip(mine.wheels.pair, truth.wheels.pair, strict=True):
        assert (found.channel, found.gain) == pytest.approx((wheel.channel, wheel.gain), abs=0.005)


def test_distances_that_make_no_sense_are_asked_again_or_change_nothing(tmp_path):
    typed = iter(["0.1", "far", "15", "-15"])  # metres, a word, and then an arc that would reverse a wheel
    with emulated_as("alvik") as emulated:
        person = Person(emulated)

        def ask(question):
            return next(typed) if "many mm" in question else person(question)

        checkup = enmhw.calibrate("alvik", emulated.port, tmp_path / "mine.toml", ask, timeout=10)
    assert not list(typed)
    assert checkup.profile.wheels == profile.find_profile("alvik").wheels


def test_the_command_line_asks_and_reports(tmp_path):
    with emulated_as(rewired("alvik", d0={"gain": 0})) as emulated:
        person, options = (
            Person(emulated, "no"),
            ["--robot", "alvik", "--port", emulated.port, "--timeout", "10"],
        )
        command = [sys.executable, "-m", "enmhw", "calibrate", *options, "-o", tmp_path / "mine.toml"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes) as process:
            for line in process.stderr:
                if "Press Enter" in line or "[yes/No]" in line:
                    print(person(line), file=process.stdin, flush=True)
            assert re.search(r"d0 +dead.*\nd1 +ok +gain 1, offset 0", process.stdout.read())
        assert process.returncode == 1
        assert profile.find_profile(tmp_path / "mine.toml").sensors["d0"].gain == 0
        assert "input ended" in cli("check", *options, input="\n", status=2).stderr
        assert "every part was skipped" in cli("check", *options, input="s\n" * 3, status=1).stderr
    assert not emulated.moves
