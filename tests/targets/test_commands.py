import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import serial

import enmhw
from enmhw.targets import Verdict, ports
from enmhw.targets.board import names
from enmhw.targets.faults import LinkLost, PortError
from tests.support import cli
from tests.targets.boards import require_board, with_one_weight_altered
from tests.targets.controllers import accumulator, homing, saved


@pytest.fixture
def program(tmp_path):
    return saved(accumulator(), tmp_path)


@pytest.fixture
def pty():
    """A serial port with nothing at its far end."""
    master, slave = os.openpty()
    yield os.ttyname(slave)
    os.close(master)
    os.close(slave)


@contextlib.contextmanager
def started(*arguments, **options):
    """The command line in a process group of its own, which must be empty once it has ended."""
    command = [sys.executable, "-m", "enmhw", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts background jobs with Ctrl-C ignored, and that would be inherited.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, start_new_session=True, **pipes, **options) as process:
        signal.signal(signal.SIGINT, previous)
        try:
            yield process
            assert "Traceback" not in process.communicate(timeout=120)[1]
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_emulate_serves_a_port_that_verify_can_use(program, tmp_path):
    with started("emulate", program) as emulator:
        port = emulator.stdout.readline().strip()
        assert port.startswith("socket://127.0.0.1:")
        report = tmp_path / "report.xml"
        verdict = json.loads(cli("verify", program, "--port", port, "--json", "--junit", report).stdout)
        other = cli("verify", saved(accumulator(2), tmp_path), "--port", port, status=1)
        emulator.terminate()
    assert (verdict["outcome"], verdict["ran_on"]) == ("passed", f"a board on port {port}")
    assert (verdict["steps"] >= 10_000, verdict["task"]) == (True, None)
    suite = ElementTree.parse(report).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["1", "0", "0"]
    assert "runs other firmware" in other.stderr


def test_a_mismatch_names_its_step_and_a_command_that_replays_it(tmp_path):
    image = with_one_weight_altered(homing(), tmp_path / "my build")
    arguments = ["verify", image.with_name("program.json"), "--image", image, "--junit", "report.xml"]
    message = cli(*arguments, status=1, cwd=tmp_path).stderr.splitlines()[-1]
    assert "mismatch at step" in message
    assert "on the device and" in message
    assert ElementTree.parse(tmp_path / "report.xml").find(".//failure").get("type") == "mismatch"
    _, *replay = shlex.split(message.partition("Replay: ")[2])
    assert "of a replayed sequence" in cli(*replay, status=1, cwd=tmp_path).stderr
    cli("verify", image.with_name("program.json"), *replay[-2:], cwd=tmp_path)


@pytest.mark.parametrize("target", ["microbit", "stm32f4", "uno", "micropython"])
def test_ctrl_c_leaves_no_process_and_no_file(target, program, tmp_path):
    require_board(target)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    arguments = ["verify", program, "--target", target, "--steps", 10**6]
    with started(*arguments, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        assert any(line.startswith(("steering", "open loop")) for line in process.stderr)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert list(scratch.iterdir()) == []


def test_a_missing_tool_exits_with_3(program):
    done = cli("verify", program, "--target", "stm32f4", status=3, env=os.environ | {"PATH": ""})
    assert (
        done.stderr
        == "enmhw: stm32f4: qemu-system-arm was not found. Install it: apt install qemu-system-arm\n"
    )


def test_a_silent_board_exits_with_3(program, pty):
    done = cli("verify", program, "--port", pty, "--json", status=3)
    assert json.loads(done.stdout)["outcome"] == "silent board"
    assert "Check that this is its port" in done.stderr


def test_a_busy_port_exits_with_3(program, pty):
    with serial.Serial(pty, exclusive=True):
        assert (
            "the port is busy. Close the serial monitor"
            in cli("verify", program, "--port", pty, status=3).stderr
        )


def test_a_forbidden_port_names_the_group_to_join(pty):
    with ports.open_port(pty, 115200):
        Path(pty).chmod(0)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may open anything
    try:
        with pytest.raises(PortError, match="usermod -aG dialout"), ports.open_port(pty, 115200):
            pass
    finally:
        os.seteuid(user)


def test_a_name_that_is_no_port_is_explained(program, tmp_path):
    for name, words in [(tmp_path / "ttyACM0", "no such port"), (program, "cannot open it as a serial port")]:
        with pytest.raises(PortError, match=words), enmhw.connect(program, port=str(name)):
            pass
    assert enmhw.load_program(program) == accumulator()


def test_unplugging_is_a_lost_link():
    require_board("uno")
    with contextlib.ExitStack() as board:
        port = board.enter_context(enmhw.emulate(accumulator(), "uno")).port
        with enmhw.connect(accumulator(), "uno", port) as device:
            board.close()
            assert enmhw.verify(accumulator(), device, steps=100).outcome == "link lost"


def test_targets_lists_every_board_and_how_to_get_its_tools():
    listing = cli("targets", env=os.environ | {"PATH": ""}).stdout
    assert all(f"\n{name} " in listing for name in names())
    assert "avrdude (missing)" in listing
    assert "apt install avrdude" in listing


def test_junit_calls_a_lost_link_an_error_and_holds_any_text():
    xml = Verdict('uno on port <"\x1b&', "digest", 0, fault=LinkLost("gone \x00")).to_junit()
    assert ElementTree.fromstring(xml).find(".//error").attrib == {"type": "link lost", "message": "gone ?"}


def test_a_step_that_overruns_the_period_is_pointed_out():
    rows = dict(Verdict("uno", "digest", 0, longest_step=0.003, period=0.002).rows())
    assert rows["longest step"] == "3,000 µs, 150.00% of the 2 ms period: TOO SLOW"
