from dataclasses import replace

import numpy as np
import pytest

import enmhw
from enmhw.codegen import Interpreter, Program, emit_c
from enmhw.codegen.ops import Logic, Read, Sum, Test
from enmhw.errors import InputError
from enmhw.network import Port
from enmhw.targets import verify
from enmhw.targets.coverage import Goals, Reached
from enmhw.targets.mismatch import expected_results
from enmhw.targets.planning import plan_vectors
from enmhw.targets.witnesses import witnesses
from tests.support import require_tool
from tests.targets import mutants
from tests.targets.chips import CChip
from tests.targets.controllers import accumulator, foraging, homing
from tests.targets.lines import Line


def needle():
    """It fires on one sum in thousands, which random inputs would rarely give."""
    ops = (Read(0), Read(1), Sum(((7, 0), (11, 1))), Logic(((Test(2, ">", 9000), Test(2, "<=", 9001)),)))
    inputs = tuple(Port(name, (0, 1023), (0, 1)) for name in "ab")
    return Program(inputs, (Port("hit", (0, 1), (0, 1)),), (), (), ops, (3,))


@pytest.mark.parametrize("controller", [homing, foraging])
def test_a_sample_of_mutants_is_caught(controller):
    require_tool("cc")
    judged = list(mutants.judge(replace(controller(), task=None), per_kind=3, seed=0, search_steps=100_000))
    assert sum(caught for _, caught, _ in judged) >= len(judged) / 2
    assert [mutant.change for mutant, _, missed in judged if missed] == []


def test_steering_finds_what_chance_would_miss():
    plan, goals = plan_vectors(needle(), None, seed=0, steps=300)
    hits = [expected.any() for expected in expected_results(needle(), [vector.inputs for vector in plan])]
    assert {vector.kind for vector, hit in zip(plan, hits, strict=True) if hit} == {"steered"}
    assert goals.report()["threshold sides"] == Reached(4, 4)


def test_a_weight_in_a_part_of_a_sum_gets_a_witness():
    def program(weight):
        ops = (Read(0), Sum(((weight, 0),), 5), Sum(((1, 1),), shift=16))
        return Program((Port("a", (0, 255), (0, 1)),), (Port("y", (0, 9), (0, 1)),), (), (), ops, (2,))

    rows = [vector.inputs for vector in witnesses(program(1000), 10_000, np.random.default_rng(0))]
    right, wrong = (np.concatenate(expected_results(program(weight), rows)) for weight in (1000, 1001))
    assert len(rows) <= 4
    assert (right != wrong).any()


def test_coverage_counts_only_what_was_reached():
    goals = Goals(needle())
    goals.count([np.array([[0, 5]])])
    assert goals.report() == {
        "synapses": Reached(1, 2),
        "clamp sides": Reached(2, 4),
        "threshold sides": Reached(2, 4),
    }


def test_every_synapse_and_clamp_side_of_homing_is_reached():
    report = plan_vectors(homing(), None, seed=0, steps=10_000)[1].report()
    assert report["synapses"].reached == report["synapses"].possible
    assert report["clamp sides"].reached == report["clamp sides"].possible
    assert report["table entries"].reached > 0.9 * report["table entries"].possible


@pytest.mark.parametrize("steps", [1, 2, 49])
@pytest.mark.parametrize("program", [needle(), accumulator(0), accumulator(2)])
def test_any_number_of_steps_can_be_planned(program, steps):
    assert sum(len(vector.inputs) for vector in plan_vectors(program, None, 0, steps)[0]) >= steps


def test_the_same_seed_gives_the_same_vectors():
    first, again, other = (
        np.concatenate([vector.inputs for vector in plan_vectors(foraging(), None, seed, 500)[0]])
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_sequences_of_unlike_length_keep_their_order():
    sequences = [np.full((length, 1), length % 7) for length in (300, 1, 40, 2, 301)]
    for rows, expected in zip(sequences, expected_results(accumulator(), sequences), strict=True):
        assert np.array_equal(expected[:, :2], Interpreter(accumulator()).run(rows[..., np.newaxis])[..., 0])


def test_a_fault_in_the_state_is_named_and_shrunk():
    require_tool("cc")
    program = accumulator(3)
    source = emit_c(program, "controller")["controller.c"].rstrip()[:-1]
    chip = CChip(program, source + "if (state->last_total > 1000) state->last_total++;\n}")
    difference = verify(program, Line(chip).device(program)).difference
    assert (difference.value, difference.device - difference.simulator) == ('state "total"', 1)
    totals = np.cumsum(np.clip(difference.inputs, -100, 100).sum(axis=1))
    assert totals[-1] > 1000 >= totals[:-1].max()
    assert len(difference.inputs) <= difference.step + 1


def test_a_fault_that_shows_only_in_closed_loop_is_caught():
    require_tool("cc")
    program = foraging()
    line = Line(CChip(program))
    open_loop = verify(program, line.device(program), steps=500).open_loop_steps
    source = emit_c(program, "controller")["controller.c"].rstrip()[:-1]
    chip = CChip(program, source + f"static int steps; if (steps++ == {open_loop + 20}) outputs[0] ^= 1;\n}}")
    verdict = verify(program, Line(chip).device(program), steps=500)
    assert str(verdict.difference).startswith(
        'mismatch at step 20 of a closed-loop sequence: output "forward"'
    )


def test_a_named_task_that_cannot_be_played_is_skipped_aloud_but_a_given_one_is_an_error(caplog):
    require_tool("cc")
    program = replace(accumulator(), task="homing")
    device = Line(CChip(program)).device(program)
    verdict = verify(program, device, steps=100)
    assert verdict.passed
    assert dict(verdict.rows())["closed loop"].startswith("skipped")
    assert "The closed loop is skipped: task homing has no input" in caplog.text
    with pytest.raises(InputError, match="task homing has no input"):
        verify(program, device, steps=100, task=enmhw.task("homing"))


def test_a_weight_that_rounding_nearly_always_hides_gets_a_witness():
    def scaled(weight):
        ops = (Read(0), Sum(((weight, 0),), shift=20))
        return Program((Port("x", (0, 1023), (0, 1)),), (Port("y", (0, 1023), (0, 1)),), (), (), ops, (1,))

    rows = [vector.inputs for vector in witnesses(scaled(700_006), 10_000, np.random.default_rng(0))]
    every_input = np.arange(1024)
    assert 0 < np.count_nonzero(700_006 * every_input >> 20 != 700_007 * every_input >> 20) <= 2
    right, wrong = (np.concatenate(expected_results(scaled(weight), rows)) for weight in (700_006, 700_007))
    assert len(right) <= 2
    assert not np.array_equal(right, wrong)
