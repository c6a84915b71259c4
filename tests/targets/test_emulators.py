import numpy as np
import pytest

import enmhw
from enmhw import targets
from enmhw.errors import InputError
from enmhw.targets.board import names
from enmhw.targets.faults import LinkLost, OtherFirmware
from tests.targets.boards import altered_image, require_board, with_one_weight_altered
from tests.targets.controllers import accumulator, foraging, homing

EMULATED = [(name, each.name) for name in names() for each in targets.find_board(name).emulators]


def test_the_default_verification_covers_ten_thousand_steps():
    with enmhw.connect(homing()) as device:
        verdict = enmhw.verify(homing(), device)
    assert verdict.passed
    assert verdict.open_loop_steps >= 10_000
    assert verdict.closed_loop_steps > 0
    assert verdict.ran_on == "microbit emulated by unicorn (Cortex-M0)"


def test_one_altered_weight_fails_although_the_digest_is_right(tmp_path):
    with enmhw.connect(homing(), image=with_one_weight_altered(homing(), tmp_path)) as device:
        verdict = enmhw.verify(homing(), device)
        assert verdict.outcome == "mismatch"
        assert not verdict
        assert verdict.difference.device != verdict.difference.simulator
        assert len(verdict.difference.inputs) <= 3
        assert targets.replay(homing(), device, verdict.difference.inputs).outcome == "mismatch"


@pytest.mark.parametrize("controller", [homing, foraging])
@pytest.mark.parametrize(("target", "emulator"), EMULATED)
def test_every_target_verifies_in_open_and_closed_loop(target, emulator, controller):
    require_board(target, emulator)
    with enmhw.connect(controller(), target, emulator=emulator) as device:
        verdict = enmhw.verify(controller(), device, steps=500)
    assert verdict.passed
    assert verdict.open_loop_steps >= 500
    assert verdict.episodes >= 2
    assert (verdict.longest_step is not None) == (emulator == "simavr")
    assert (verdict.instructions is not None) == (emulator == "unicorn")


def test_the_emulator_counts_the_instructions_of_a_step(tmp_path):
    def most(code):
        step = r"(void controller_step\([^{]*\{)"
        image = altered_image(accumulator(), "microbit", tmp_path, "controller.c", step, rf"\1 {code}")
        with enmhw.connect(accumulator(), image=image) as device:
            verdict = enmhw.verify(accumulator(), device, steps=100)
        assert f"{verdict.instructions.most} instructions" in dict(verdict.rows())["longest step"]
        return verdict.instructions.most

    plain = most('__asm__ volatile("nop");')
    assert 10 < plain < 60
    # Of these seven, the barrier takes four bytes and the branch skips one.
    assert most('__asm__ volatile("nop; nop; dsb; b 1f; nop; 1: nop; nop");') == plain + 5


@pytest.mark.parametrize("target", ["microbit", "uno", "micropython"])
def test_wide_signed_records_span_several_requests(target):
    require_board(target)
    program = accumulator(40, (-(2**20), 2**20))
    rows = np.random.default_rng(0).integers(-(2**15), 2**15, (20, 40))
    rows[-2:, 0] = -(2**31), 2**31 - 1
    with enmhw.connect(program, target) as device:
        assert targets.replay(program, device, rows).passed


def test_an_image_of_another_program_is_other_firmware(tmp_path):
    image = targets.build(accumulator(), "microbit", tmp_path)
    with pytest.raises(OtherFirmware, match="runs other firmware"), enmhw.connect(homing(), image=image.path):
        pass


@pytest.mark.parametrize(
    ("target", "pattern", "replacement", "complaint"),
    [
        ("microbit", "UART_ENABLED = 4", "UART_ENABLED = 1", "did not enable the UART"),
        ("microbit", "PSELTXD = BOARD_TX_PIN", "PSELTXD = 9", "did not route the UART"),
        ("microbit", "= BAUDRATE;", "= BAUDRATE / 2;", "did not set 115200 baud"),
        ("microbit", "NVIC_ISER = UART_INTERRUPT", '__asm__("wfi")', "no input could wake"),
        ("microbit", "TIMER_TASKS_START = 1", '__asm__(".word 0xF0F1FBB0")', "crashed"),  # udiv: not on an M0
        ("uno", r"UCSR0A = _BV\(U2X0\)", "", "wrong baud rate"),
    ],
)
def test_firmware_that_would_fail_on_a_board_fails_here(target, pattern, replacement, complaint, tmp_path):
    require_board(target)
    image = altered_image(accumulator(), target, tmp_path, "board.c", pattern, replacement)
    with pytest.raises(LinkLost, match=complaint), enmhw.connect(accumulator(), target, image=image):
        pass


def test_an_image_for_another_chip_is_refused(tmp_path):
    require_board("uno")
    image = targets.build(accumulator(), "uno", tmp_path)
    with (
        pytest.raises(InputError, match="the image is for AVR"),
        enmhw.emulate(accumulator(), image=image.path),
    ):
        pass


@pytest.mark.parametrize("content", [b"", b":00000001FF\n", b"\x7fELF\x01\x01\x01" + bytes(20)])
def test_a_file_that_is_no_image_is_refused(content, tmp_path):
    (tmp_path / "firmware.elf").write_bytes(content)
    with (
        pytest.raises(InputError, match="not an ELF image"),
        enmhw.emulate(accumulator(), image=tmp_path / "firmware.elf"),
    ):
        pass
