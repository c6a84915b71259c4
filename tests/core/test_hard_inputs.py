"""Whatever a file holds, the result is a value or a one-line `InputError`, in little memory."""

import contextlib
import copy
import json
import logging
import os
import tomllib
import tracemalloc
import zipfile
from dataclasses import replace
from functools import reduce
from operator import getitem

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import enmhw
from enmhw import files, profile
from enmhw.tables import format_table, read_table
from enmhw.targets import find_board
from tests.support import DATA, ROOT, cli

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CONTROLLER = {
    "format": "enmhw-controller",
    "version": 1,
    "period": 0.1,
    "inputs": [{"name": "p", "raw": [0, 1023], "value": [0, 1]}],
    "neurons": [
        {"name": "h", "activation": "relu", "bias": -0.5, "limit": 3},
        {"name": "m", "activation": "sigmoid", "bias": 1},
    ],
    "synapses": [{"from": "p", "to": "h", "weight": 1.5}, {"from": "h", "to": "m", "weight": -3, "delay": 1}],
    "outputs": [{"name": "left", "from": "m", "value": [0, 1], "raw": [-127, 127]}],
}
NUMBERS = [0, -1, 2, 0.5, 1e-320, 1e-29, 1e9, -1e29, 1e29, 1e308, 2**31 - 1, 10**30, float("nan")]
TEXTS = ["", "a\nb", "\0", "\ud800", '*/ "\\ $x{ ]]> <&[/b]', "é" * 2000]
OTHERS = [True, [], {}, [[]], {"a": 1}, "x", 3]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hard")


@contextlib.contextmanager
def refusal_allowed():
    try:
        yield
    except (enmhw.InputError, enmhw.CheckError) as error:
        assert len(str(error).splitlines()) == 1
        assert len(str(error).encode()) < 2000


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if type(value) is list else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@st.composite
def damaged(draw, document):
    """With one or two values replaced, mostly by odd ones of the same type, which get further."""
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 2))):
        *way, key = draw(st.sampled_from(list(places(document))))
        holder = reduce(getitem, way, document)
        alike = {int: NUMBERS, float: NUMBERS, str: TEXTS}.get(type(holder[key]), [])
        holder[key] = copy.deepcopy(draw(st.sampled_from(3 * alike + OTHERS)))
    return document


def saved_as_toml(document, path):
    return files.write(path, tomli_w.dumps(document))


def use(program, folder):
    for language in ("c", "micropython"):
        enmhw.generate(program, folder / "code", language)
    assert len(enmhw.predict(program, [[5] * len(program.inputs)] * 2)) == 2


@given(damaged(CONTROLLER))
@settings(max_examples=200)
def test_a_damaged_controller(folder, document):
    with refusal_allowed():
        network = enmhw.load(files.write(folder / "c.json", json.dumps(document)))
        assert enmhw.load(enmhw.save(network, folder / "c.json")) == network
        enmhw.predict(network, [[1], [1000]], floats=True)
        use(enmhw.compile(network).program, folder)


@given(damaged(files.read_json(DATA / "formats" / "program-1.json")))
def test_a_damaged_program(folder, document):
    with refusal_allowed():
        use(enmhw.load_program(files.write(folder / "program.json", json.dumps(document))), folder)


@given(damaged(tomllib.loads(profile.source("diy-uno"))))
@settings(max_examples=60)
def test_a_damaged_profile(folder, document):
    with refusal_allowed():
        robot = enmhw.find_profile(saved_as_toml(document, folder / "robot.toml"))
        network = replace(enmhw.ready("avoid-diy-uno"), task=None, task_settings={})
        uno = find_board("uno")
        uno.toolchain.sources(enmhw.compile(network, robot=robot).program, uno)


@given(damaged(files.read_toml(ROOT / "targets" / "boards" / "microbit.toml")))
def test_a_damaged_board(folder, document):
    with refusal_allowed():
        board = find_board(saved_as_toml(document, folder / "board.toml"))
        makefile = board.toolchain.sources(enmhw.load_program(DATA / "formats" / "program-1.json"), board)[
            "Makefile"
        ]
        assert makefile.splitlines()[1].startswith("PYTHON")
        assert "$x" not in makefile.partition("\n")[2]


@given(damaged(files.read_json(DATA / "neat" / "xor_ff.json")))
def test_a_damaged_export_of_neat(folder, document):
    with refusal_allowed():
        path = files.write(folder / "neat.json", json.dumps(document))
        enmhw.save(enmhw.import_network(path, input_range=(0, 1)).network, folder / "c.json")


SCRAPS = [*",;\t |\n\r\"#'\0-e1²", "2.5", "1,5", "1.023", "1e40", "nan", "Total", "12:01:02.345 -> "]


@given(
    st.sampled_from(",;\t |"), st.lists(st.tuples(st.integers(0, 60), st.sampled_from(SCRAPS)), max_size=4)
)
@settings(max_examples=200)
def test_a_damaged_table(folder, separator, insertions):
    text = format_table(["a", "b"], [(row, row % 3) for row in range(12)]).replace(",", separator)
    for place, scrap in insertions:
        text = text[:place] + scrap + text[place:]
    path = files.write(folder / "table.csv", text)
    with refusal_allowed():
        assert read_table(path, ["a", "b"]).shape[1] == 2
    with refusal_allowed():
        assert enmhw.task(str(path)).inputs


@pytest.mark.parametrize("name", ["homing", "avoid", "foraging", "pursuit"])
def test_any_setting_of_a_task(name):
    for key in type(enmhw.task(name)).__dict__.get("__dataclass_fields__", ["period", "arena", "vary_gain"]):
        for value in ("", "0", "-1", "0,5", "nan", "1e308", "1e-320", "9" * 30, "\udcff"):
            with refusal_allowed():
                json.dumps(enmhw.task(name, **{key: value}).settings, allow_nan=False)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.json", '{"meta": ' + "[" * 300 + "]" * 300 + "}", "nested too deeply: the limit is 64 levels"),
        ("c.json", '{"period": ' + "9" * 100_000 + "}", "beyond the limit of 1e308"),
        ("c.json", '{"meta": [' + "[]," * 2_100_000 + "0]}", "limit of 4,000,000 values"),
        ("c.json", json.dumps(CONTROLLER | {"synapses": [{}] * 200_000}), r"synapses\[0\].from is missing"),
        ("c.json", json.dumps(CONTROLLER | {"period": 1e308}), "beyond the limit of ±1e.30"),
        ("c.json", json.dumps(CONTROLLER).replace('"h"', f'"{"h" * 1001}"'), "limit of 1,000 characters"),
        ("r.toml", "a" + ".a" * 100_000 + " = 1", "nested too deeply"),
        ("r.toml", "a = " + "[" * 100_000, "nested too deeply"),
        ("r.toml", "radius = " + "9" * 100_000, "beyond the limit of 1e308"),
        ("r.toml", "radius = 0x" + "f" * 100_000, "beyond the limit of 1e308"),
        ("t.csv", "\n" * 10_000_001, "limit of 10,000,000 lines"),
        ("t.csv", "a," * 1_000_000, "longer than the limit of 1,000,000 characters"),
        ("t.csv", "a," * 100_000, "limit of 20,000 columns"),
        ("t.csv", "a,b\n1,2\n3," + "4" * 90_000 + "x\n", "should be a plain number"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_past_a_limit_is_refused_in_little_memory(name, text, message, tmp_path):
    read = {"c.json": enmhw.load, "r.toml": enmhw.find_profile, "t.csv": lambda path: read_table(path, "ab")}
    path = files.write(tmp_path / name, text)
    tracemalloc.start()
    try:
        with pytest.raises(enmhw.InputError, match=message):
            read[name](path)
        assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/zero")
def test_what_is_not_a_file_is_named(tmp_path):
    for path, message in (
        ("/dev/zero", "a device"),
        (tmp_path, "a directory"),
        ("a\0", "cannot name a file"),
    ):
        with pytest.raises(enmhw.InputError, match=message):
            read_table(path, ["a"])


def test_a_checkpoint_that_could_unpack_to_any_size_is_not_opened(tmp_path, caplog):
    with (
        zipfile.ZipFile(DATA / "formats" / "evolve-1.checkpoint") as plain,
        zipfile.ZipFile(tmp_path / "packed", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in plain.namelist():
            packed.writestr(name, plain.read(name) + bytes(100_000))
    with caplog.at_level(logging.INFO, "enmhw"):
        task = enmhw.task("foraging", neurons=4)
        enmhw.evolve(task, population=4, generations=3, checkpoint=tmp_path / "packed")
    assert "is damaged" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("radius = 70", "radius = 70,5", "line 2.*a decimal point, not a comma"),
        ("period = 0.1", "period = .1", "line 3.*a digit on each side"),
        ('"uno"', "“uno”", "curly quotes"),
        ("radius = 70", "radius =\u00a070", "no-break space"),
        ("bearing = -22", "bearing = −22", "plain hyphen"),
        ("\n", "\r", "not in CR alone"),
        ("radius = 70", "Radius = 70", 'Radius is not a known key .did you mean "radius"'),
        ("radius = 70", "radius = 70\nradius = 7", "line 3"),
    ],
)
def test_a_slip_in_a_profile_is_named(old, new, message, tmp_path):
    text = (DATA / "formats" / "profile-1.toml").read_text("utf-8")
    with pytest.raises(enmhw.InputError, match=message):
        enmhw.find_profile(files.write(tmp_path / "r.toml", text.replace(old, new)))


def test_a_profile_from_notepad_opens_under_the_name_that_notepad_gives_it(tmp_path):
    text = profile.source("diy-uno").replace("\n", "\r\n").replace('"distance"', '"Distance"')
    path = files.write(tmp_path / "Mine.TOML.txt", text.encode("utf-8-sig"))
    assert replace(enmhw.find_profile(path), name="diy-uno") == enmhw.find_profile("diy-uno")


def test_names_stay_text_in_what_a_command_prints_whatever_the_locale(tmp_path):
    name = "=[/b]é\r@A1"
    files.write(tmp_path / "c.json", json.dumps(CONTROLLER).replace('"left"', json.dumps(name)))
    files.write(tmp_path / "in.csv", "p\n0\n")
    done = cli("predict", "c.json", "in.csv", cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.stdout == '"\'=[/b]é\n@A1"\n59\n'
    assert read_table(files.write(tmp_path / "out.csv", done.stdout), [name]).tolist() == [[59]]
