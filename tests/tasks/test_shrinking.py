"""Imitation, and the guard on disturbed episodes."""

import json
from dataclasses import replace

import numpy as np
import pytest

import enmhw
from enmhw import Network, Neuron, Output, Port, Synapse
from enmhw.minimization.guard import Guard
from enmhw.reference import Reference
from enmhw.sim.layered import Layered
from enmhw.sim.population import Population
from enmhw.sim.scoring import Scorer
from tests.support import DATA, cli, library


def cartpole(weights, **settings):
    library("gymnasium")
    task = enmhw.task("gym:CartPole-v1", **settings)
    synapses = [Synapse(f"obs{row}", "right", weight) for row, weight in enumerate(weights)]
    return task, task.network(
        [Neuron("left", "identity"), Neuron("right", "identity")], synapses, ["left", "right"]
    )


def test_the_guard_rejects_a_policy_that_keeps_its_score_but_cannot_recover():
    task, parent = cartpole([0.1, 0.5, 6, 1.5])
    _, frail = cartpole([0, 0, 3, 1])
    members = Population.of([frail, parent])
    guard = Guard(Scorer(task, members), parent, [frail], seed=0)
    calm, rough = (trial.first.mean(axis=1) for trial in guard.trials)
    assert calm[0] > 0.99 * calm[1]
    assert rough[0] < 0.95 * rough[1]
    assert guard.smallest_keeping(0.98) is parent


@pytest.mark.parametrize(("keep", "kept"), [(0.98, False), (0.8, True)])
def test_keeping_a_share_of_a_negative_fitness_lets_it_fall_by_the_rest(keep, kept):
    class Toll(enmhw.Task):
        name, steps, throughput = "toll", 1, 1e4
        inputs, outputs = (Port("one", (0, 1), (0, 1)),), (Port("fee", (0, 200), (0, 200)),)

        def reset(self, keys):
            return np.ones((1, len(keys)))

        def step(self, actions):
            return actions * 0, -actions[0], actions[0] > 0

    task = Toll()
    parent = task.network([Neuron("m", "identity", 50)], [Synapse("one", "m", 50)], ["m"])
    dearer = task.network([Neuron("m", "identity", 110)], [], ["m"])
    guard = Guard(Scorer(task, Population.of([parent])), parent, [dearer], seed=0)
    assert (guard.smallest_keeping(keep) == dearer) == kept


def test_evaluate_reports_disturbed_episodes_and_clipping(tmp_path):
    _, network = cartpole([0, 0, 3, 1])
    narrow = replace(network, inputs=(replace(network.inputs[0], value=(5, 6)), *network.inputs[1:]))
    enmhw.save(narrow, tmp_path / "net.json")
    result = json.loads(cli("evaluate", tmp_path / "net.json", "--episodes", 64, "--json").stdout)
    assert result["disturbed"]["integer"]["mean"] < 450 < result["integer"]["mean"]
    assert result["clipped"] == {"obs0": 1.0}


def padded(rng):
    """Its output is 3 tanh(2a - 1) + b, hidden among 40 neurons that hardly matter."""
    inputs = tuple(Port(name, (0, 1023), (-1, 1)) for name in "abcdefghijklno")
    neurons = [
        Neuron(f"h{n}", "tanh", -1 if n == 0 else rng.normal(), 0.9 if n == 7 else None) for n in range(40)
    ]
    synapses = [Synapse("a", "h0", 2), Synapse("h0", "m", 3), Synapse("b", "m", 1)]
    for neuron in neurons[1:]:
        synapses += [
            Synapse(neuron.name, "m", 1e-3),
            *(Synapse(p.name, neuron.name, rng.normal()) for p in inputs),
        ]
    return Network(
        inputs, (*neurons, Neuron("m", "identity")), tuple(synapses), (Output("y", "m", (-5, 5), (0, 255)),)
    )


def test_a_network_with_no_task_shrinks_to_what_makes_its_outputs(tmp_path):
    rng = np.random.default_rng(0)
    parent = padded(rng)
    header = ",".join(port.name for port in parent.inputs)
    np.savetxt(tmp_path / "in.csv", rng.uniform(-1, 1, (500, 14)), delimiter=",", header=header)
    small = enmhw.minimize(parent, inputs=tmp_path / "in.csv", effort=0.1).best
    assert small.task is None
    assert small.parameters == 4
    fresh = rng.uniform(-1, 1, (200, 14, 1))
    assert np.abs(Reference(small).run(fresh) - Reference(parent).run(fresh)).max() < 0.1


def test_a_network_with_memory_keeps_its_outputs_on_a_recorded_sequence():
    recorded = DATA / "neat" / "delayed_xor_recurrent.io.csv"
    parent = enmhw.import_network(DATA / "neat" / "delayed_xor_recurrent.json", inputs=recorded).network
    small = enmhw.minimize(parent, inputs=recorded, keep=0.9, effort=0.02).best
    assert small.parameters < parent.parameters
    fresh = np.random.default_rng(0).integers(2, size=(500, 1, 1)).astype(float)
    assert np.abs(Reference(small).run(fresh) - Reference(parent).run(fresh)).mean() < 0.05


def test_matrix_products_step_a_network_as_the_reference_does():
    rng = np.random.default_rng(1)
    network = padded(rng)
    network = replace(network, outputs=(*network.outputs, Output("pick", argmax=("a", "h3", "h7"))))
    passes, inputs = (Layered(network), Reference(network)), rng.uniform(-1.5, 1.5, (14, 50))
    for forward in passes:
        forward.reset(50)
    assert passes[0].step(inputs) == pytest.approx(passes[1].step(inputs))
    assert passes[0].values == pytest.approx(passes[1].values)


def test_a_choice_with_no_bias_ties_at_rest_in_integers_too():
    inputs = (Port("red", (0, 1110), (0, 1110)), Port("green", (0, 960), (0, 960)))
    weights = (("red", "a", 0.0405), ("green", "a", -0.0454), ("red", "b", 0.0375), ("green", "b", -0.0918))
    neurons = tuple(Neuron(name, "identity") for name in "abc")
    network = Network(
        inputs, neurons, tuple(Synapse(*w) for w in weights), (Output("y", argmax=tuple("abc")),)
    )
    assert enmhw.predict(network, [[0, 0], [0, 500], [500, 0]]).tolist() == [[0], [2], [0]]


def test_a_slow_environment_is_shrunk_by_imitation_alone():
    library("gymnasium")
    library("onnx")
    task = enmhw.task("gym:Pendulum-v1", steps=10)
    parent = enmhw.import_network(DATA / "onnx" / "ppo-continuous.dynamo.onnx", task).network
    result = enmhw.minimize(parent)
    assert result.steps == 0
    assert result.best.parameters < parent.parameters / 4
    assert result.fitness.mean > 1.03 * result.ancestor_fitness.mean
