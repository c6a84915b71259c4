from functools import cache

import numpy as np
import pytest

from enmhw import Port, load
from enmhw.codegen import Interpreter, emit_c, logic, lower, passes
from enmhw.codegen.builder import Builder
from enmhw.codegen.lowering import Lowering, optimized
from enmhw.codegen.ops import Clamp, Logic, Lookup, Read, Sum
from enmhw.precision import Precision
from tests.codegen import samples
from tests.support import DATA

PASSES = [passes.drop_dead, passes.drop_clamps, passes.fold, passes.pad_tables, passes.share_tables]
PASSES += [passes.narrow_sums, logic.to_logic, logic.pack_bits, optimized]


def outputs(program):
    return Interpreter(program).run(samples.rows_for(program, 6)[..., None])


@cache
def unoptimized():
    found = {}
    for seed in samples.seeds(30):
        network = samples.random_network(seed)
        found[f"network {seed}"] = Lowering(network, samples.random_precision(seed, network)).program()
        found[f"threshold {seed}"] = Lowering(samples.threshold_network(seed), Precision()).program()
        found[f"program {seed}"] = samples.random_program(seed)
    return [(name, program, outputs(program)) for name, program in found.items()]


@pytest.mark.parametrize("rewrite", PASSES)
def test_a_pass_keeps_every_output(rewrite):
    changed = 0
    for name, program, expected in unoptimized():
        if (result := rewrite(program)) != program:
            changed += 1
            assert np.array_equal(outputs(result), expected), name
    assert changed


def program_of(*ops, tables=()):
    """Operations 0 to 2 read three bytes, and the last gives the output."""
    builder = Builder([Port(name, (0, 255), (0, 1)) for name in "abc"], tables=tables)
    for op in (Read(0), Read(1), Read(2), *ops):
        result = builder.add(op)
    return builder.finish([Port("y", (-(2**20), 2**20), (0, 1))], [result])


def test_only_a_clamp_that_can_bite_stays():
    program = passes.drop_clamps(program_of(Clamp(0, 0, 255), Clamp(3, 0, 254)))
    assert program.ops[3:] == (Clamp(0, 0, 254),)


def test_constants_and_scalings_fold_into_weights():
    program = program_of(Sum(bias=7), Sum(((-1, 0),), 255), Sum(((3, 3), (5, 4))))
    assert passes.drop_dead(passes.fold(program)).ops == (Read(0), Sum(((-5, 0),), 3 * 7 + 5 * 255))


def test_equal_tables_become_one_with_only_the_entries_in_reach():
    ops = Clamp(0, 10, 12), Clamp(1, 12, 14), Lookup(3, 0), Lookup(4, 1), Sum(((1, 5), (1, 6)))
    program = passes.share_tables(program_of(*ops, tables=[tuple(range(256))] * 2))
    assert program.tables == ((10, 11, 12, 13, 14),)


def test_byte_products_are_summed_in_16_bits():
    program = passes.narrow_sums(program_of(Sum(((200, 0), (-150, 1), (50, 2)), 150 * 255, 8)))
    products = [op for op in program.ops[3:] if any(abs(weight) > 1 for weight, _ in op.terms)]
    assert len(products) == 2
    assert all(op.total(program.ranges).within(0, 0xFFFF) for op in products)


def test_a_total_of_three_bytes_stays_whole_and_needs_no_32_bit_product():
    program = samples.wide_totals("speed")
    assert passes.narrow_sums(program) == program
    step = emit_c(program, "net")["net.c"].partition("net_step")[2]
    assert "plus(total" in step
    assert "int32_t" not in step


def test_a_small_threshold_network_becomes_logic_on_one_byte_of_state():
    program = lower(load(DATA / "networks" / "foraging-1.json"), Precision())
    assert [state.c_type.name for state in program.state] == ["uint8_t"]
    assert sum(isinstance(op, Logic) for op in program.ops) >= 9
    assert " * " not in emit_c(program, "net")["net.c"].partition("net_step")[2]


def test_a_large_network_is_tables_and_loops():
    network = samples.random_network(3, activations=["tanh"], raw=[(0, 255)], size=30)
    step = emit_c(lower(network, Precision()), "net")["net.c"].partition("net_step")[2]
    assert step.count(" * ") < len(network.synapses) / 10
