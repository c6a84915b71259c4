import json
from dataclasses import replace

import numpy as np
import pytest

import enmhw
from enmhw import files
from enmhw.network import Neuron, Synapse
from enmhw.reference import RawReference, Reference
from tests.support import NETWORKS

MINIMAL = """{
  "format": "enmhw-controller", "version": 1,
  "inputs": [{"name": "p0", "raw": [0, 1023], "value": [0, 1]}],
  "neurons": [{"name": "h0", "activation": "sigmoid", "bias": -0.5}, {"name": "m0", "activation": "sigmoid"}],
  "synapses": [{"from": "p0", "to": "h0", "weight": 1.5},
               {"from": "h0", "to": "h0", "weight": 2.0, "delay": 1},
               {"from": "h0", "to": "m0", "weight": -3.0}],
  "outputs": [{"name": "left", "from": "m0", "value": [0, 1], "raw": [-127, 127]}]
}"""


@pytest.fixture
def load(tmp_path):
    def from_text(text=MINIMAL, encoding="utf-8"):
        (tmp_path / "c.json").write_bytes(text.encode(encoding))
        return enmhw.load(tmp_path / "c.json")

    return from_text


def test_a_file_means_what_the_format_says(load):
    network = load()
    assert network.parameters == 4
    # h0 is σ(1) = 0.73106, then σ(−0.5 + 2 × 0.73106) = 0.72355; m0 is σ(−3 h0). 5000 is clamped to 1023.
    assert RawReference(network).run(np.array([[[5000]], [[0]]])).ravel().tolist() == [-102, -101]


def test_outputs_round_halves_up(load):
    assert load().outputs[0].port.to_raw([0.5 / 254, 127.5 / 254, 9]).tolist() == [-126, 1, 127]


@pytest.mark.parametrize("path", NETWORKS, ids=lambda path: path.stem)
def test_saving_loses_nothing(path, tmp_path):
    network = replace(enmhw.load(path), period=0.1, meta={"by": "Zoë"}, task_settings={"goal": 0.5})
    again = enmhw.load(enmhw.save(network, tmp_path / "new folder" / "é.json"))
    assert (again, again.meta) == (network, network.meta)


def test_a_file_from_notepad_opens(load):
    assert load(MINIMAL.replace("\n", "\r\n"), "utf-8-sig") == load()


def test_a_point_in_a_whole_number_and_a_capital_in_an_activation_change_nothing(load):
    assert load(MINIMAL.replace("1023", "1023.0").replace(": 1,", ": 1.0,").replace("sig", "Sig")) == load()


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 8)])
def test_another_encoding_is_refused_with_the_way_out(load, encoding, line):
    with pytest.raises(enmhw.InputError, match=f"line {line} is not UTF-8 text.*Notepad"):
        load(MINIMAL.replace("left", "côté"), encoding)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"from": "p0"',
            '"from": "p9"',
            'synapse 0 reads "p9", which is not an input or neuron .did you mean "p0"',
        ),
        ('"to": "m0"', '"to": "p0"', 'synapse 2 feeds "p0", which is not a neuron'),
        (', "delay": 1', "", '"h0" → "h0" form a cycle'),
        ('"delay": 1', '"delay": 2', "must be 0 or 1"),
        ('"from": "h0", "to": "m0"', '"from": "p0", "to": "h0"', "synapse 2 repeats synapse 0"),
        ('"name": "m0"', '"name": "p0"', '"p0" is used twice'),
        ('"bias"', '"bais"', r"neurons\[0\].bais is not a known key"),
        ('"version": 1', '"version": 1, "author": "me"', "author is not a known key"),
        ('"version": 1', '"version": 2', "this enmhw reads 1"),
        ("enmhw-controller", "other", "not a controller file"),
        ("[0, 1023]", "[1023, 0]", "must ascend"),
        ("1.5", "NaN", "finite"),
        ("1.5", '"1,5"', r"synapses\[0\].weight is"),
        ("1.5", '1.5, "weight": 2', '"weight" appears twice'),
        ("-3.0}", "-3.0},", "not valid JSON at line 7.*no comma before a closing bracket"),
        ("1.5", "1,5", "line 5.*a decimal point, not a comma"),
        ('"sigmoid"}', "“sigmoid”}", "curly quotes"),
        ('"weight": 1.5', "'weight': 1.5", "needs double quotes"),
        ('"version": 1,', '"version": 1, // mine', "no comments"),
        ('"version": 1', '"version": 1, "task": "C:\\data.csv"', "a path needs /"),
        ("]\n}", "", "ends before its last bracket"),
        (MINIMAL, "", "the file is empty"),
        ('"sigmoid"}', '"softmax"}', "softmax"),
        ('"from": "m0", ', "", 'needs "from", "value" and "raw"'),
        ('"version": 1', '"version": 1, "meta": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_each_fault_is_named_on_one_line(load, old, new, message):
    assert old in MINIMAL
    with pytest.raises(enmhw.InputError, match=rf"c\.json: .*{message}") as caught:
        load(MINIMAL.replace(old, new))
    assert "\n" not in str(caught.value)


def test_a_zero_weight_is_no_synapse(load):
    assert load(MINIMAL.replace("2.0", "0")).parameters == 3


def test_pruning_drops_dead_ends_and_silent_neurons_and_keeps_behaviour(load):
    network = load()
    extra = (Neuron("dead end", "tanh", 1.0), Neuron("silent", "tanh"), Neuron("half", "sigmoid"))
    wires = (Synapse("p0", "dead end", 1), Synapse("silent", "m0", 1), Synapse("half", "m0", 1))
    grown = replace(network, neurons=network.neurons + extra, synapses=network.synapses + wires)
    assert [neuron.name for neuron in grown.pruned().neurons] == ["h0", "m0", "half"]
    inputs = np.random.default_rng(0).random((20, 1, 1))
    assert np.array_equal(Reference(grown).run(inputs), Reference(grown.pruned()).run(inputs))


def test_a_failed_write_leaves_every_earlier_file_whole(tmp_path):
    files.write(tmp_path / "a.json", "old")
    (tmp_path / "b.json").mkdir()
    with pytest.raises(enmhw.InputError, match=r"b\.json: cannot write it"):
        files.write_all(tmp_path, {"a.json": "new", "b.json": "new"})
    assert (tmp_path / "a.json").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "b.json"]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.write(json.dumps({}).encode())
        file.truncate(files.reading.MAX_BYTES + 1)
    with pytest.raises(enmhw.InputError, match="larger than the limit of 64 MB"):
        enmhw.load(tmp_path / "huge.json")
