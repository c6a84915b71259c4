"""The float forward pass against the definition of a network, and Numba against NumPy."""

import math

import numpy as np
import pytest

from enmhw import InputError, Interpreter, jit, predict, ready
from enmhw.reference import Reference
from tests.codegen.samples import cases, random_network, seeds

DEFINITIONS = {
    "step": lambda x: float(x > 1e-9),
    "sigmoid": lambda x: 1 / (1 + math.exp(min(-x, 700))),
    "tanh": math.tanh,
    "relu": lambda x: max(x, 0),
    "identity": lambda x: x,
    "clamped": lambda x: clip(x, -1, 1),
}


def clip(x, low, high):
    return min(max(x, low), high)


def by_definition(network, rows):
    now = dict.fromkeys(network.names, 0.0)
    for row in rows:
        before, now = now, {p.name: clip(x, *p.value) for p, x in zip(network.inputs, row, strict=True)}
        for neuron in network.order:
            terms = (s.weight * (before if s.delay else now)[s.source] for s in network.incoming[neuron.name])
            limit = neuron.limit or math.inf
            now[neuron.name] = clip(DEFINITIONS[neuron.activation](sum(terms, neuron.bias)), -limit, limit)
        yield [
            np.argmax([now[name] for name in o.argmax]) if o.argmax else clip(now[o.source], *o.value)
            for o in network.outputs
        ]


@pytest.fixture(params=[math.inf, 0], ids=["numpy", "numba"])
def _either_engine(request, monkeypatch):
    monkeypatch.setattr(jit, "_BREAK_EVEN", request.param)


@pytest.mark.usefixtures("_either_engine")
def test_the_reference_follows_the_definition():
    # Huge weights would magnify the last bit in which two forms of a sigmoid differ.
    tame = [n for n in map(random_network, seeds(60)) if all(abs(s.weight) < 10 for s in n.synapses)]
    assert len(tame) > 20
    for network in tame:
        rows = np.random.default_rng(0).normal(size=(6, len(network.inputs)))
        found = Reference(network).run(rows[..., None])[..., 0]
        assert found == pytest.approx(np.array(list(by_definition(network, rows))), rel=1e-6, abs=1e-6)


@pytest.mark.usefixtures("_either_engine")
def test_many_steps_at_once_equal_one_at_a_time():
    for name, program, rows, expected in cases():
        interpreter = Interpreter(program)
        outputs = interpreter.run(rows[..., None])[..., 0]
        assert outputs.tolist() == [step[: len(program.outputs)] for step in expected], name
        assert interpreter.state[:, 0].tolist() == expected[-1][len(program.outputs) :], name


def test_single_steps_of_one_sequence_never_pause_to_compile(monkeypatch):
    monkeypatch.setattr(jit, "_BREAK_EVEN", 0)
    monkeypatch.delattr(jit, "_compiled")
    for name, program, rows, expected in cases():
        interpreter = Interpreter(program)
        for row, wanted in zip(rows[:10], expected, strict=False):
            assert [*interpreter.step(row[:, None])[:, 0], *interpreter.state[:, 0]] == list(wanted), name


@pytest.mark.parametrize("floats", [False, True])
def test_a_log_of_values_is_not_taken_for_raw_inputs(floats):
    with pytest.raises(InputError, match="a raw input is a whole number"):
        predict(ready("homing"), [[0.5] * 12], floats=floats)
