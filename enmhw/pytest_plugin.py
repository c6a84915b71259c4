"""Hardware tests for pytest. It loads in every run where enmhw is installed, so it imports nothing heavy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from enmhw.hardware import Controller
    from enmhw.targets import Device


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("enmhw", "controllers on boards")
    group.addoption("--enmhw-target", metavar="T", help="the board (default: the robot's, or microbit)")
    group.addoption("--enmhw-port", metavar="P", help="the board's serial port (default: its emulator)")
    group.addoption("--enmhw-baud", type=int, metavar="N", help="that port's rate (default: the board's)")
    group.addoption("--enmhw-image", metavar="ELF", help="your own firmware, to boot on the emulator")
    group.addoption("--enmhw-flash", action="store_true", help="flash the board on that port if it needs it")
    group.addoption("--enmhw-controller", metavar="FILE", help="the controller or program.json under test")
    parser.addini("enmhw_controller", "the controller or program.json under test", type="paths")


@pytest.fixture
def enmhw_controller(request: pytest.FixtureRequest) -> Controller:
    """The controller under test. Override this fixture to give a path, a Network or a Program."""
    config = request.config
    if given := config.getoption("enmhw_controller"):
        return config.invocation_params.dir / str(given)
    if configured := config.getini("enmhw_controller"):
        return str(configured[0])
    pytest.fail("name a controller: pass --enmhw-controller, or define the fixture enmhw_controller", False)


@pytest.fixture
def enmhw_device(enmhw_controller: Controller, _enmhw_bench: _Bench) -> Device:
    """A connected device that runs `enmhw_controller`, freshly reset."""
    from enmhw.errors import EnmhwError

    try:
        return _enmhw_bench.device_for(enmhw_controller)
    except EnmhwError as error:
        message = str(error)
    pytest.fail(message, pytrace=False)


@pytest.fixture(scope="session")
def _enmhw_bench(pytestconfig: pytest.Config) -> Iterator[_Bench]:
    if pytestconfig.option.enmhw_port and getattr(pytestconfig, "workerinput", {}).get("workercount", 1) > 1:
        pytest.fail("one board cannot serve several pytest-xdist workers: pass -n 0", pytrace=False)
    with _Bench(pytestconfig) as bench:
        yield bench


class _Bench(ExitStack):
    """Keeps one connection from test to test, since opening a port can cost a reboot."""

    def __init__(self, config: pytest.Config) -> None:
        super().__init__()
        given = config.option
        self._target, self._port, self._baud = given.enmhw_target, given.enmhw_port, given.enmhw_baud
        self._image = given.enmhw_image and config.invocation_params.dir / given.enmhw_image
        self._may_flash = given.enmhw_flash
        self._connected: tuple[Controller, Device] | None = None

    def device_for(self, controller: Controller) -> Device:
        from enmhw.targets.faults import DeviceError

        if self._connected and self._connected[0] == controller:
            # A new session, so that a test that lost the link does not fail the next one too.
            with suppress(DeviceError):
                self._connected[1].handshake()
                return self._connected[1]
        self._connected = None
        self.close()
        self._connected = controller, self._connect(controller)
        return self._connected[1]

    def _connect(self, controller: Controller) -> Device:
        from enmhw import hardware
        from enmhw.targets.faults import OtherFirmware, SilentBoard

        try:
            return self.enter_context(
                hardware.connect(controller, self._target, self._port, baud=self._baud, image=self._image)
            )
        except (OtherFirmware, SilentBoard):
            if self._port is None or not self._may_flash:
                raise
        self._port = hardware.flash(controller, self._target, self._port).port
        return self.enter_context(hardware.connect(controller, self._target, self._port))
