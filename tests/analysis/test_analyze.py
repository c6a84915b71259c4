"""Analyses of networks that were built by hand, so that the right answers are known."""

import json
from dataclasses import replace

import numpy as np
import pytest

import enmhw
from enmhw.analysis import importance, lesions
from enmhw.analysis.subject import Subject
from enmhw.network import Neuron, Synapse
from enmhw.sim.population import Genome
from enmhw.sim.rollout import fitness
from tests.support import cli


def forager(*extra_neurons, synapses):
    motors = ["forward", "left turn", "right turn", "mouth"]
    neurons = [Neuron(name, "step") for name in motors] + list(extra_neurons)
    return enmhw.task("foraging").network(neurons, [Synapse(*parts) for parts in synapses], motors)


def grazer():
    """Walks, turns at walls, and stops to eat what smells of food. `one` is a constant."""
    return forager(
        Neuron("one", "sigmoid"),
        Neuron("=idle $x$", "step"),
        synapses=[
            *[("one", "forward", 3), ("here", "forward", -1), ("smell", "forward", -1)],
            *[("front", "left turn", -1), ("one", "mouth", 1), ("right", "=idle $x$", 9)],
        ],
    )


@pytest.fixture(scope="module")
def analysis():
    return enmhw.analyze(grazer(), ancestor=grazer(), rounds=20)


def test_shapley_values_share_out_the_fitness_and_give_a_dead_end_nothing(analysis):
    assert analysis.fitness.mean > 0.05
    for parts in (analysis.parameters, analysis.neurons):
        assert sum(part.shapley.mean for part in parts) == pytest.approx(analysis.fitness.mean, abs=0.015)
    idle = next(p for p in analysis.parameters if p.source == "right")
    assert (idle.shapley.mean, idle.magnitude_rank) == (0, 1)
    assert analysis.neurons[-1].shapley.mean == 0


def test_a_bias_replaces_only_constant_and_useless_synapses(analysis):
    possible = {p.name: p.replacement.bias for p in analysis.parameters if p.replacement.possible}
    assert set(possible) == {"one → forward", "one → mouth", "right → =idle $x$"}
    assert possible["one → forward"] == 1.5


def test_only_the_sensors_that_steer_it_are_used(analysis):
    assert [sensor.name for sensor in analysis.sensors if sensor.used] == ["front", "here", "smell"]
    assert [sensor.name for sensor in analysis.sensors if not sensor.wired] == ["left", "right"]


def test_a_network_is_wholly_like_itself_and_unlike_its_mirror_image(analysis):
    alike = analysis.similarity
    assert {*alike.neurons.values(), *alike.outputs.values(), round(alike.places, 9)} == {1}
    swapped = [replace(s, target="right turn") if s.source == "front" else s for s in grazer().synapses]
    mirrored = enmhw.analyze(
        replace(grazer(), synapses=tuple(swapped)), ancestor=grazer(), rounds=2
    ).similarity
    assert mirrored.outputs["forward"] == 1 > mirrored.outputs["turn_left"] == mirrored.neurons["left turn"]
    assert mirrored.places < 1


def test_clamping_finds_the_neuron_that_latches_a_mode():
    latching = forager(
        Neuron("mode", "step", -0.5),
        Neuron("one", "sigmoid"),
        synapses=[
            ("one", "forward", 1),
            ("front", "mode", -1),
            ("mode", "mode", 3, 1),
            ("mode", "left turn", 1),
        ],
    )
    subject = Subject(latching, enmhw.task("foraging", lifetime=30))
    clamps = {neuron.name: lesions.clamp(subject, neuron) for neuron in latching.neurons}
    assert [name for name, clamp in clamps.items() if clamp.command] == ["mode"]
    assert (clamps["mode"].outputs_off["turn_left"], clamps["mode"].outputs_on["turn_left"]) == (0, 1)


def test_survival_counts_descendants_by_wiring_not_by_weight():
    genome = Genome(grazer())
    descendants = [genome.network(np.array(genes)) for genes in ([5, 1, 0, 0, 0, 0], [2, 0, 1, 0, 0, 0])]
    assert importance.survival(genome, descendants).tolist() == [1, 0.5, 0.5, 0, 0, 0]


def test_the_command_saves_tables_json_and_pictures(tmp_path):
    small = replace(grazer(), task_settings={"lifetime": 10})
    file = enmhw.save(small, tmp_path / "grazer.json")
    done = cli(
        "analyze", file, "--rounds", 3, "--survival", 1, "--workers", 1, "-o", tmp_path / "out", "--json"
    )
    assert json.loads(done.stdout) == json.loads((tmp_path / "out" / "analysis.json").read_text())
    pictures = {path.stem for path in (tmp_path / "out").glob("*.png")}
    assert pictures == {"network", "path", "traces", "parameters", "neurons", "sensors", "survival"}
    assert "\n'=idle $x$,0.0,0.0," in (tmp_path / "out" / "neurons.csv").read_text()


def test_a_network_with_no_parameters_is_analysed():
    found = enmhw.analyze(forager(synapses=[]), rounds=2)
    assert (found.fitness.mean, found.parameters) == (0, ())


def test_of_a_large_network_the_strongest_parts_are_studied(monkeypatch):
    monkeypatch.setattr("enmhw.analysis.MAX_PARAMETERS", 20)
    monkeypatch.setattr("enmhw.analysis.MAX_NEURONS", 10)
    idle = [Neuron(f"idle {index}", "step") for index in range(20)]
    faint = [Synapse("left", neuron.name, 0.01) for neuron in idle]
    large = replace(grazer(), neurons=(*idle, *grazer().neurons), synapses=(*faint, *grazer().synapses))
    found = enmhw.analyze(large, rounds=10)
    walking, dead_end = found.parameters
    assert (walking.name, walking.magnitude_rank, walking.replacement.bias) == ("one → forward", 2, 1.5)
    without = fitness(replace(grazer(), synapses=grazer().synapses[1:]), enmhw.task("foraging"))
    assert walking.shapley.mean == pytest.approx(found.fitness.mean - without.mean, abs=0.05)
    assert (dead_end.source, dead_end.shapley.mean) == ("right", 0)
    assert [role.name for role in found.neurons] == ["=idle $x$"]
