"""The image for `diy-uno` inside simavr: voltages in, PWM registers out. Addresses are the data sheet's."""

import contextlib
import math
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import enmhw
from enmhw import InputError, targets
from enmhw.profile import Bridge, find_profile
from enmhw.sim.embodiment import embodied
from enmhw.sim.episodes import Episodes
from enmhw.sim.policy import RawPolicy
from enmhw.sim.rollout import rollout
from enmhw.targets.elf import Elf
from enmhw.targets.robots.emulator import SimulatedRobot
from enmhw.targets.toolchains import ARDUINO_HOME
from tests.robots.support import HERE, follower, quick_program, rewired
from tests.support import require_tool
from tests.targets.boards import require_board

DDRB, PORTB, DDRD, PORTD = 0x24, 0x25, 0x2A, 0x2B
# For each pin: its timer's two control registers, its compare register, and where its output mode is.
PWM = {
    6: (0x44, 0x45, 0x47, 6),
    5: (0x44, 0x45, 0x48, 4),
    11: (0xB0, 0xB1, 0xB3, 6),
    3: (0xB0, 0xB1, 0xB4, 4),
    9: (0x80, 0x81, 0x88, 6),
    10: (0x80, 0x81, 0x8A, 4),
}
NEAR, NOTHING = 552, 80
AHEAD = 53  # 80 mm/s


class Uno:
    def __init__(self, process, bridges):
        self.process, self.bridges = process, bridges
        self.readings, self.button, self.said = [NEAR] * 6, False, ""

    def run(self, milliseconds, send="", stall=False):
        """Returns what each half of the bridge then gets."""
        millivolts = [math.ceil(reading * 5000 / 1023) for reading in self.readings]
        line = [round(1000 * milliseconds), int(self.button), int(stall), *millivolts]
        print(*line, f"-{send.encode('latin-1').hex()}", file=self.process.stdin, flush=True)
        said, self.registers = map(bytes.fromhex, self.process.stdout.readline().split(" "))
        self.said += said.decode("latin-1")
        return tuple(self.duty(bridge.pwm) * self.direction(bridge) for bridge in self.bridges)

    def direction(self, bridge):
        forward = self.level(bridge.forward)
        return forward - (self.level(bridge.backward) if bridge.backward else 1 - forward)

    def bit(self, pin, in_d, in_b):
        return self.registers[in_d if pin < 8 else in_b] >> pin % 8 & 1

    def level(self, pin):
        return self.bit(pin, DDRD, DDRB) & self.bit(pin, PORTD, PORTB)

    def duty(self, pin):
        mode, clock, compare, shift = PWM[pin]
        is_connected = self.registers[mode] >> shift & 3 == 2 and self.bit(pin, DDRD, DDRB)
        is_running = self.registers[mode] & 3 == 1 and self.registers[clock] & 7
        return self.registers[compare] if is_connected and is_running else 0

    def press(self, milliseconds=100):
        self.button = True
        while_down = self.run(milliseconds)
        self.button = False
        return while_down, self.run(100)


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    require_board("uno")
    folder = tmp_path_factory.mktemp("uno")
    subprocess.run(["cc", "-O1", HERE / "uno_bench.c", "-lsimavr", "-o", folder / "bench"], check=True)

    @contextlib.contextmanager
    def boot(program, image=None):
        flash = (image or folder / program.digest).with_suffix(".bin")
        if not flash.exists():
            image = image or targets.build(program, "uno", folder / program.digest).path
            flash.write_bytes(Elf(image).flash_contents(2**15))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([folder / "bench", flash], **pipes) as process:
            yield Uno(process, program.robot.onboard.bridges)

    return boot


@pytest.fixture
def uno(boot):
    with boot(quick_program(follower("d0", "d4"), "diy-uno")) as uno:
        yield uno


@pytest.fixture
def armed(uno):
    assert uno.run(100) == (0, 0)
    assert uno.run(10, "ARM\r\n") == (AHEAD, AHEAD)
    return uno


def test_the_image_scores_what_the_program_does(boot):
    """Set ENMHW_UNO_EPISODES to play that many whole episodes, not a part of one."""
    count = int(os.environ.get("ENMHW_UNO_EPISODES", 0))
    program = quick_program(enmhw.ready("avoid-diy-uno"), "diy-uno")
    scores = []
    for episodes in (Episodes(1, generation=number) for number in range(count or 1)):
        task = embodied(enmhw.task("avoid", robot="diy-uno", steps=0 if count else 100), program.robot)
        wanted = rollout(
            task, RawPolicy(task, program.inputs, program.outputs, enmhw.Interpreter(program)), episodes
        )
        robot = SimulatedRobot(program.robot, task, episodes)
        with boot(program) as uno:
            uno.run(10)
            for step in range(wanted.lengths[0]):
                uno.readings = robot.bank("N")
                robot.motors = uno.run(100) if step else uno.run(50, "ARM\r")
                robot.advance()
        scores.append((robot.fitness, wanted.fitness[0]))
    image, interpreter = np.mean(scores, axis=0)
    print(f"the image scores {image:.4f}, and the program {interpreter:.4f}")
    assert image == pytest.approx(interpreter, rel=0.05) and interpreter > 0.1


def test_it_boots_with_the_motors_off_and_no_noise_arms_it(uno):
    assert uno.run(300) == (0, 0)
    for noise in (
        "AR\r",
        "ARMED\r",
        "\x80ARM\r",
        "x" * 20 + "ARM\r",
        "D,256,0\r",
        "D,5\r",
        "D,5,5,5\r",
        "D,,5\r",
    ):
        assert uno.run(20, noise) == (0, 0)
    assert uno.press(milliseconds=20) == ((0, 0), (0, 0))


def test_a_button_that_is_down_at_boot_arms_nothing(uno):
    assert uno.press(300) == ((0, 0), (0, 0))


def test_the_button_arms_on_release_and_stops_on_a_press(uno):
    uno.run(100)
    assert uno.press() == ((0, 0), (AHEAD, AHEAD))
    assert uno.level(13)
    assert uno.press() == ((0, 0), (0, 0))
    assert not uno.level(13)


@pytest.mark.parametrize("key", ["x", "\r", "\n", "\x80"])
def test_any_byte_stops_it(armed, key):
    assert armed.run(2, key) == armed.run(300) == (0, 0)


def test_it_holds_the_period(armed):
    armed.run(985)  # the eleventh step is due 1,000 ms after the first, which came within 3 ms of ARM
    armed.readings[0] = NOTHING
    assert armed.run(4) == (AHEAD, AHEAD)
    assert armed.run(7) == (-AHEAD, AHEAD)


def test_a_loose_sensor_stops_it_for_good(armed):
    armed.readings[4] = 1023
    assert armed.run(100) == (0, 0)
    armed.readings[4] = NEAR
    assert armed.run(300) == (0, 0)
    assert armed.said.endswith("stopped: a sensor failed\r\n")


def test_the_watchdog_stops_it_when_the_loop_stalls(armed):
    assert armed.run(600) == armed.run(200, stall=True) == (AHEAD, AHEAD)
    assert armed.run(80) == armed.run(600) == (0, 0)
    assert armed.run(10, "ARM\r") == (AHEAD, AHEAD)


def test_it_obeys_the_tether_until_that_falls_silent(uno):
    uno.readings = [0, 1, 20, 300, 1000, 1023]
    uno.run(10)
    uno.run(10, "N\r")
    assert uno.run(1000, "D,-255,7\r") == (-255, 7)
    assert uno.run(200) == (0, 0)
    assert uno.said.split("\r\n") == ["n,0,1,20,300,1000,1023", "d", "stopped: the tether fell silent", ""]


def test_pins_and_channels_come_from_the_profile(boot):
    mine = rewired(
        "diy-uno", d0={"channel": 5}, wheels={"left": {"channel": 1}, "right": {"channel": 0, "gain": 2}}
    )
    mine = replace(mine, onboard=replace(mine.onboard, bridges=(Bridge(3, 4, 12), Bridge(11, 5, 6))))
    with boot(quick_program(follower("d0", "d4"), mine)) as uno:
        uno.readings[5] = NOTHING
        uno.run(10)
        assert uno.run(10, "arm\n") == (27, -AHEAD)


@pytest.mark.parametrize(
    "bridges", [(Bridge(9, 7, 8), Bridge(10, 4, 5)), (Bridge(3, 12), Bridge(11, 13))], ids=["l298n", "shield"]
)
def test_the_usual_wirings_drive_and_stop(boot, bridges):
    mine = find_profile("diy-uno")
    mine = replace(mine, onboard=replace(mine.onboard, bridges=bridges))
    with boot(quick_program(follower("d0", "d4"), mine)) as uno:
        uno.run(10)
        assert uno.run(10, "D,-255,7\r") == (-255, 7)
        assert uno.run(10, "D,1,-1\r") == (1, -1)
        uno.readings[4] = NOTHING
        assert uno.run(10, "ARM\r") == (AHEAD, -AHEAD)
        assert uno.run(10, "x") == (0, 0)
        assert uno.registers[0x80] >> 4 == 0  # timer 1 would still give spikes
        assert uno.registers[DDRD] & 3 == uno.registers[PORTD] & 3 == 0  # the serial pins are left alone


def test_the_sketch_for_the_arduino_ide_drives_and_verifies(boot, tmp_path):
    require_tool("arduino-builder")
    program = quick_program(follower("d0", "d4"), "diy-uno")
    enmhw.generate(program, tmp_path, "arduino", "robot")
    hardware = ["-hardware", ARDUINO_HOME / "hardware", "-hardware", f"{ARDUINO_HOME}-builder"]
    command = ["arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", *hardware, "-tools", "/usr/bin"]
    command += ["-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]  # for Debian's core
    (work := tmp_path / "work").mkdir()
    subprocess.run([*command, "-build-path", work, tmp_path / "examples/Robot/Robot.ino"], check=True)
    with boot(program, work / "Robot.ino.elf") as uno:
        assert uno.run(100) == (0, 0)
        assert uno.press() == ((0, 0), (AHEAD, AHEAD))
        assert uno.run(300, stall=True) == (0, 0)
    with enmhw.connect(program, "uno", image=work / "Robot.ino.elf") as device:
        assert enmhw.verify(program, device, steps=100)


def test_the_same_image_answers_verify_and_only_for_its_own_profile(tmp_path):
    require_board("uno")
    program = quick_program(enmhw.load(HERE / "avoid-diy-uno.json"), "diy-uno")
    image = enmhw.build(program, "uno", tmp_path)
    with enmhw.connect(program, "uno", image=image.path) as device:
        verdict = enmhw.verify(program, device, steps=500)
    assert verdict.passed and verdict.closed_loop_steps > 100
    other = replace(program, robot=rewired("diy-uno", d0={"channel": 5}))
    with (
        pytest.raises(enmhw.CheckError, match="other firmware"),
        enmhw.connect(other, "uno", image=image.path),
    ):
        pass


def test_a_profile_beyond_the_driver_is_refused(tmp_path):
    require_board("uno")
    mine = find_profile("diy-uno")
    mine = replace(mine, wheels=replace(mine.wheels, limit=1023))
    with pytest.raises(InputError, match="atmega328p takes 255"):
        enmhw.build(quick_program(follower("d0"), mine), "uno", tmp_path)
