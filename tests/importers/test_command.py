import pickle
import subprocess
import sys

import pytest

import enmhw
from enmhw import InputError
from tests.support import DATA, cli

XOR = DATA / "neat" / "xor_ff.json"


def test_each_input_gets_its_own_range(tmp_path):
    cli("import", XOR, "--input-range", -1, 1, "--range", "in1=0,1023", "-o", tmp_path / "net.json")
    first, second = enmhw.load(tmp_path / "net.json").inputs
    assert (first.value, second.value, second.raw) == ((-1, 1), (0, 1023), (0, 1023))


def test_ranges_name_the_inputs_and_signals_take_the_units_of_the_device(tmp_path):
    ranges = ["--range=temp=-20,80", "--range=out0=0,0.5", "--range=load=0,4095"]
    cli("import", XOR, *ranges, "--raw=temp=-200,800", "--raw=out0=0,255", "-o", tmp_path / "net.json")
    network = enmhw.load(tmp_path / "net.json")
    assert [(p.name, p.value, p.raw) for p in (*network.inputs, network.outputs[0].port)] == [
        ("temp", (-20, 80), (-200, 800)),
        ("load", (0, 4095), (0, 4095)),
        ("out0", (0, 0.5), (0, 255)),
    ]


def test_recorded_inputs_give_names_and_ranges(tmp_path):
    (tmp_path / "in.csv").write_text("n0;tilt;note\n100;-0,5;up\n500;0,5;down\n")
    light, tilt = enmhw.import_network(XOR, inputs=tmp_path / "in.csv").network.inputs
    assert (light.name, light.raw, light.value) == ("n0", (0, 600), (0, 600))
    assert (tilt.name, tilt.value) == ("tilt", (-0.8, 0.8))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, 'needs the range of the input "in0": give --input-range'),
        ({"ranges": {"in0": (0, 1)}}, 'needs the range of the input "in1"'),
        ({"ranges": {"in2": (0, 1)}}, 'no input "in2"'),
        ({"input_range": (0, 1), "raw": {"out1": (0, 9)}}, 'no signal "out1"'),
        ({"input_range": (0, 1), "raw": {"in0": (0, 2**40)}}, "in0"),
        ({"input_range": (1, 0)}, "must be finite and ascend"),
        ({"input_range": (0, float("nan"))}, "must be finite and ascend"),
        ({"inputs": DATA / "neat" / "delayed_xor_recurrent.io.csv"}, "need columns named in0, in1"),
    ],
)
def test_no_range_is_guessed(options, message):
    with pytest.raises(InputError, match=message):
        enmhw.import_network(XOR, **options)


@pytest.mark.parametrize("name", ["model.pkl", "model.zip", "model.onnx", "model.json"])
def test_a_pickle_is_never_opened(name, tmp_path):
    class Marks:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    (tmp_path / name).write_bytes(pickle.dumps(Marks()))
    with pytest.raises(enmhw.EnmhwError):
        enmhw.import_network(tmp_path / name, input_range=(0, 1))
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    ("package", "arguments"), [("onnx", ["import", "net.onnx"]), ("gymnasium", ["evolve", "gym:CartPole-v1"])]
)
def test_a_missing_extra_names_the_command_that_installs_it(package, arguments, tmp_path):
    without = f"import sys; sys.modules['{package}'] = None; from enmhw.cli import main; main()"
    command = [sys.executable, "-c", without, *arguments, "-o", "net.json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr.split(": ")[-1]) == (3, f"pip install {package}\n")
