"""The choice of precision, judged on sequences that the search never saw."""

from dataclasses import replace
from itertools import chain, pairwise, product

import numpy as np
import pytest

import enmhw
from enmhw import CheckError, InputError, Interpreter, Network, Neuron, Output, Port, Synapse
from enmhw.codegen import KINDS, emit_c, sequences
from enmhw.compiler.closed_loop import ClosedLoop
from enmhw.precision import Precision
from enmhw.reference import RawReference
from enmhw.sim.rollout import fitness
from tests.codegen.samples import random_network
from tests.support import DATA, NETWORKS

SENSOR = Port("x", (0, 1023), (0, 1))


def sample(name):
    return enmhw.load(DATA / "networks" / f"{name}.json")


def errors(network, program, kind):
    """The worst output's, in each step."""
    inputs = sequences(kind, network.inputs, 500, 48, np.random.default_rng(77))
    machines = Interpreter(program), RawReference(network)
    for machine in machines:
        machine.reset(inputs.shape[2])
    spans = [[high - low] for low, high in (port.raw for port in program.outputs)]
    return (np.abs(machines[0].run(inputs) - machines[1].run(inputs)) / spans).max(axis=1)


@pytest.mark.parametrize("optimize", ["speed", "size"])
@pytest.mark.parametrize("path", NETWORKS, ids=lambda path: path.stem)
def test_every_sample_meets_the_default_tolerance(path, optimize):
    network = enmhw.load(path)
    compiled = enmhw.compile(network, optimize=optimize)
    assert not compiled.accuracy.amplified
    assert compiled.accuracy.exact == (network.neurons[0].activation == "step")
    for kind in KINDS:
        found = errors(network, compiled.program, kind)
        assert not found.any() if compiled.accuracy.exact else (found > 0.02).mean() <= 0.01, kind


def test_only_the_sensitive_values_pay_for_more_bits():
    assert not enmhw.compile(sample("homing-1")).precision.bits
    network = sample("homing-sensitive")
    assert 0 < len(enmhw.compile(network).precision.bits) <= len(network.live()) / 2


def test_large_weights_get_wide_values_but_no_32_bit_products():
    neurons = (Neuron("near", "sigmoid", -9.0), Neuron("motor", "sigmoid", 8.0))
    synapses = (Synapse("x", "near", 19.3), Synapse("z", "near", -4.6), Synapse("near", "motor", -18.1))
    inputs = (SENSOR, replace(SENSOR, name="z"))
    network = Network(inputs, neurons, synapses, (Output("y", "motor", (0, 1), (-127, 127)),))
    compiled = enmhw.compile(network)
    assert compiled.precision.bits["x"] == 10
    assert "int32_t" not in emit_c(compiled.program, "net")["net.c"].partition("net_step")[2]
    assert all((errors(network, compiled.program, kind) > 0.02).mean() <= 0.01 for kind in KINDS)


def test_a_solved_table_may_not_lose_one_case():
    task = enmhw.task("parity-4")
    network = enmhw.evolve(task, seed=1).best
    loop = ClosedLoop(task, network)
    assert loop.keeps_fitness(enmhw.compile(network).program, bars=1)
    first, *others = network.neurons
    spoiled = (
        replace(network, neurons=(replace(first, bias=first.bias + n / 8), *others)) for n in range(200)
    )
    nearly = next(each for each in spoiled if fitness(each, task).mean < task.ceiling)
    assert not loop.keeps_fitness(enmhw.compile(replace(nearly, task=None)).program, bars=100)


def test_a_tighter_tolerance_is_met():
    network = sample("homing-1")
    program = enmhw.compile(network, 0.004).program
    assert all((errors(network, program, kind) > 0.004).mean() <= 0.01 for kind in KINDS)


def test_a_recorded_precision_is_kept_only_if_it_passes():
    generous = Precision(bits={"h0": 16})
    assert enmhw.compile(replace(sample("homing-1"), precision=generous)).precision == generous
    stale = replace(sample("homing-sensitive"), precision=Precision())
    assert (errors(stale, enmhw.compile(stale).program, "held") > 0.02).mean() <= 0.01


def test_a_chaotic_network_is_judged_by_one_step_and_says_so():
    # A tent map doubles any difference in every step.
    neurons = (Neuron("excess", "relu", -0.5, limit=1), Neuron("tent", "identity", 0.01, limit=1))
    synapses = (
        Synapse("tent", "excess", 1, 1),
        Synapse("tent", "tent", 1.9, 1),
        Synapse("excess", "tent", -3.8),
        Synapse("x", "tent", 0.01),
    )
    accuracy = enmhw.compile(
        Network((SENSOR,), neurons, synapses, (Output("y", "tent", (0, 1), (0, 255)),))
    ).accuracy
    assert accuracy.amplified == KINDS
    assert accuracy.one_step.misses <= 0.01


def test_a_neuron_that_no_precision_can_follow_is_named():
    # The two halves differ by less than any width resolves, and their difference is the output.
    neurons = (Neuron("a", "tanh"), Neuron("b", "tanh"), Neuron("gap", "clamped"))
    synapses = (
        Synapse("x", "a", 1),
        Synapse("x", "b", 1 + 1e-9),
        Synapse("a", "gap", -1e9),
        Synapse("b", "gap", 1e9),
    )
    with pytest.raises(CheckError, match=r'no precision meets the tolerance of 2%.* neuron "gap"'):
        enmhw.compile(Network((SENSOR,), neurons, synapses, (Output("y", "gap", (-1, 1), (0, 255)),)))


def test_long_sums_leave_room_for_their_weights():
    sizes = (("x", 4), ("h", 100), ("q", 3))
    rng, layers = np.random.default_rng(0), [[f"{kind}{n}" for n in range(count)] for kind, count in sizes]
    synapses = [Synapse(a, b, rng.normal(0, 0.2)) for ends in pairwise(layers) for a, b in product(*ends)]
    neurons = [Neuron(name, "identity" if name[0] == "q" else "relu") for name in chain(*layers[1:])]
    inputs = tuple(replace(SENSOR, name=name, value=(-1, 1)) for name in layers[0])
    network = Network(inputs, tuple(neurons), tuple(synapses), (Output("action", argmax=tuple(layers[-1])),))
    assert errors(network, enmhw.compile(network).program, "random").mean() <= 0.01


def test_choices_tie_where_their_inputs_rest():
    neurons = tuple(Neuron(name, "identity") for name in "abc")
    synapses = (Synapse("x", "a", -0.37), Synapse("x", "b", 1.93), Synapse("x", "c", 0.71))
    for order in (("a", "b", "c"), ("b", "c", "a"), ("c", "a", "b")):
        network = Network((SENSOR,), neurons, synapses, (Output("action", argmax=order),))
        assert enmhw.predict(network, [[0], [500]]).tolist() == [[0], [order.index("b")]]


def test_choices_that_saturate_together_still_tie():
    neurons = (Neuron("a", "relu", limit=1), Neuron("b", "clamped", -2.0), Neuron("c", "step", -0.7))
    synapses = (Synapse("x", "a", 3), Synapse("x", "b", 7), Synapse("x", "c", 1))
    network = Network((SENSOR,), neurons, synapses, (Output("action", argmax=("a", "c", "b", "x")),))
    assert enmhw.predict(network, [[600], [900], [1023]]).tolist() == [[0]] * 3


@pytest.mark.filterwarnings("error")
def test_random_networks_meet_the_tolerance_or_are_refused_for_huge_weights():
    for network in map(random_network, range(16)):
        try:
            program = enmhw.compile(network).program
        except CheckError:
            assert max(abs(synapse.weight) for synapse in network.synapses) > 1e6
        else:
            assert (errors(network, program, "random") > 0.02).mean() <= 0.01


def test_a_known_task_adds_recorded_sequences_and_fitness():
    accuracy = enmhw.compile(sample("homing-1"), task=enmhw.task("homing")).accuracy
    floats, integers = accuracy.fitness
    assert accuracy.sequences["recorded"].misses <= 0.01
    assert floats.mean - integers.mean <= 2 * (floats.error + integers.error)


@pytest.mark.parametrize("tolerance", [0, -1, 2, float("nan")])
def test_a_tolerance_is_a_share(tolerance):
    with pytest.raises(InputError, match="must lie between 0 and 1"):
        enmhw.compile(sample("homing-1"), tolerance)
