import numpy as np
import pytest

import enmhw
from enmhw import InputError, Neuron, Synapse
from enmhw.sim.episodes import Episodes, Use
from enmhw.sim.rollout import fitness
from enmhw.sim.tasks import resolve
from enmhw.tables import format_table
from tests.support import ROOT

FRUIT = ROOT / "examples" / "fruit.csv"


def table(tmp_path, **columns):
    (tmp_path / "data.csv").write_text(format_table(list(columns), zip(*columns.values(), strict=True)))
    return str(tmp_path / "data.csv")


def test_no_row_that_is_reported_on_is_used_for_anything_else():
    task = enmhw.task(str(FRUIT))
    rows = {use: set(task.keys(Episodes(10_000, use)).tolist()) for use in Use}
    assert [len(rows[use]) for use in (Use.SEARCH, Use.GUARD, Use.REPORT)] == [180, 60, 60]
    assert not rows[Use.SEARCH] & rows[Use.GUARD]
    assert not any(rows[use] & rows[Use.REPORT] for use in Use if use != Use.REPORT)


def test_labels_that_are_noise_cannot_be_learnt_by_heart(tmp_path):
    rng = np.random.default_rng(0)
    task = enmhw.task(
        table(tmp_path, **{f"x{n}": rng.random(100) for n in range(8)}, y=rng.choice(["a", "b"], 100))
    )
    evolved = enmhw.evolve(task, generations=300)
    assert evolved.history[-1].best_fitness > 0.8
    assert evolved.fitness.mean < 0.75


def test_a_number_scores_by_its_error_against_the_medians(tmp_path):
    x = np.arange(100)
    task = enmhw.task(table(tmp_path, x=x, y=2 * x + 0.5), held_out=1)

    def line(weight, bias):
        return fitness(
            task.network([Neuron("m", "identity", bias)], [Synapse("x", "m", weight)], ["m"]), task
        ).mean

    assert [line(2, 0.5), line(0, 99.5), line(2, 5.5)] == pytest.approx([1, 0, 0.9])
    assert task.inputs[0].raw == task.inputs[0].value


def test_signals_in_awkward_units_evolve_and_shrink(tmp_path):
    rng = np.random.default_rng(0)
    pressure, idle = rng.uniform(99_000, 103_000, 300), rng.uniform(0, 1e-3, 300)
    task = enmhw.task(
        table(
            tmp_path,
            pressure=pressure,
            idle=idle,
            time=1_800_000_000 + np.arange(300),
            height=(101_325 - pressure) / 12,
        )
    )
    evolved = enmhw.evolve(task, generations=200)
    assert evolved.fitness.mean > 0.85
    small = enmhw.minimize(evolved.best, effort=0.1).best
    assert small.parameters <= 4
    assert enmhw.evaluate(small).integer.mean > 0.85


def test_another_table_keeps_the_controllers_columns_and_classes(tmp_path):
    network = enmhw.task(str(FRUIT)).architecture()
    path = table(tmp_path, Fruit=["LIME", "lemon "] * 5, blue=[3] * 10, green=[2] * 10, red=[1] * 10)
    task = resolve(path, network, held_out=1)
    assert task.reset(np.arange(2)).tolist() == [[1, 1], [2, 2], [3, 3]]
    assert task.step(np.array([[2, 1]]))[1].tolist() == [1, 1]
    path = table(tmp_path, fruit=["lime"] * 9 + ["fig"], blue=[3] * 10, green=[2] * 10, red=[1] * 10)
    with pytest.raises(InputError, match='line 11: "fruit" is "fig", not one of "apple"'):
        resolve(path, network)


@pytest.mark.parametrize(
    ("y", "settings", "classes"),
    [
        ([10, 2.0, -1] * 4, {}, {"y": ["-1", "2", "10"]}),
        ([10, 2, -1] * 4, {"kind": "numbers"}, {}),
        (range(12), {}, {}),
        (range(12), {"kind": "classes"}, {"y": list(map(str, range(12)))}),
        (["é", "e\u0301", "x"] * 4, {}, {"y": ["x", "é"]}),
        (["On", "off", "ON"] * 4, {}, {"y": ["On", "off"]}),
        (["LIME"] + ["apple", "lime"] * 6, {}, {"y": ["apple", "lime"]}),
    ],
)
def test_classes_or_numbers(y, settings, classes, tmp_path):
    assert enmhw.task(table(tmp_path, x=range(len(y)), y=y), **settings).classes == classes


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([*range(11), "n/a"], {}, 'line 13: "y" is "n/a", but should be a plain number'),
        (["a", "b", ""] * 4, {}, 'line 4: "y" is empty'),
        (["a", "b"] * 6 + ["b."], {}, 'line 14: no other row has the label "b."'),
        (["a", "b"] * 6, {"outputs": "x"}, '"y" holds text, so it cannot be an input'),
        (["a"] * 12, {}, "holds 1 different labels"),
        (range(4), {}, "4 rows are too few"),
        (range(12), {"outputs": "x, y"}, "at least one column of inputs"),
        (range(12), {"output": "y"}, 'did you mean "outputs"'),
    ],
)
def test_refusals(y, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        enmhw.task(table(tmp_path, x=range(len(y)), y=y), **settings)
