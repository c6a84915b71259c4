import json

import numpy as np
import pytest

import enmhw
from tests.support import DATA, cli

HOMING = DATA / "networks" / "homing-1.json"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    return folder, json.loads(cli("generate", HOMING, "--name", "homing", "-o", folder, "--json").stdout)


def test_generate_reports_what_is_proven_and_what_is_measured(generated):
    accuracy = generated[1]["accuracy"]
    assert accuracy["one_step"]["largest"] <= accuracy["one_step_bound"]
    assert all(0 < errors["percentile_99"] <= 0.02 for errors in accuracy["sequences"].values())


def test_the_api_and_a_saved_program_give_the_same_bytes(generated, tmp_path):
    folder, _ = generated
    for source in (enmhw.load(HOMING), enmhw.load_program(folder / "program.json")):
        paths = enmhw.generate(source, tmp_path, name="homing")
        assert [path.name for path in paths] == ["homing.h", "homing.c", "program.json"]
        assert all(path.read_bytes() == (folder / path.name).read_bytes() for path in paths)


def test_predict_reads_columns_by_name(generated, tmp_path):
    network = enmhw.load(HOMING)
    rows = np.random.default_rng(0).integers(-50, 1100, (20, len(network.inputs)))
    header = ";".join(port.name for port in reversed(network.inputs))
    np.savetxt(tmp_path / "log.csv", rows[:, ::-1], "%d", ";", header=header, comments="")
    for floats, arguments in ((False, [generated[0] / "program.json"]), (True, [HOMING, "--float"])):
        names, *lines = cli("predict", *arguments, tmp_path / "log.csv").stdout.splitlines()
        assert names == "left,right"
        assert lines == [f"{a},{b}" for a, b in enmhw.predict(network, rows, floats=floats)]


def test_a_bad_name_writes_nothing(tmp_path):
    assert (
        "must start with a letter"
        in cli("generate", HOMING, "--name", "../x", "-o", tmp_path, status=2).stderr
    )
    assert not list(tmp_path.iterdir())


def test_a_program_cannot_be_compiled_again(generated):
    with pytest.raises(enmhw.InputError, match="already compiled"):
        enmhw.load_program(generated[0] / "program.json", tolerance=0.01)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ([[1, 2]], "expected rows of 12 inputs"),
        ([[0] * 12, [0]], "expected rows of 12 inputs"),
        ([[0] * 11 + [0.5]], 'row 1: "battery" is 0.5, but a raw input is a whole number'),
    ],
)
def test_predict_refuses_what_no_device_could_be_given(generated, rows, complaint):
    with pytest.raises(enmhw.InputError, match=complaint):
        enmhw.predict(enmhw.load_program(generated[0] / "program.json"), rows)


@pytest.mark.parametrize("option", ["--lang=micropython", "--name=harness"])
def test_a_harness_that_would_not_fit_the_code_is_refused(option, tmp_path):
    assert "harness" in cli("generate", HOMING, "--harness", option, "-o", tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
