"""Tests of the fan's firmware. docs/firmware.md has the commands that build it and run these."""

import enmhw

HALF_LOAD, TWELVE_VOLTS = 2048, 12_000


def test_the_firmware_computes_what_the_simulator_does(enmhw_controller, enmhw_device):
    assert enmhw.verify(enmhw_controller, enmhw_device, steps=1000)


def test_the_fan_rests_when_cold_and_runs_when_hot(enmhw_device):
    (cold,) = enmhw_device.step([150, HALF_LOAD, TWELVE_VOLTS])
    (hot,) = enmhw_device.step([850, HALF_LOAD, TWELVE_VOLTS])
    assert cold < 15
    assert hot > 200
