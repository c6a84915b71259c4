"""The main job, on a short search."""

import json
import os
import re
import shutil
from dataclasses import replace

import pytest

import enmhw
from enmhw import run_folder
from enmhw.sim.estimate import Estimate
from tests.support import ROOT, cli

SHORT = ("run", "homing", "--set", "goal=0.3", "--set", "steps=60", "--generations", 50, "--effort", 0.02)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(folder, *more, threads=2, status=0):
    return cli(
        *SHORT, "-o", folder, *more, env=os.environ | {"NUMBA_NUM_THREADS": str(threads)}, status=status
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "dossier été"
    return folder, json.loads(run(folder, "--json").stdout)


def test_it_ends_on_a_verified_board(finished):
    folder, report = finished
    assert report["verdict"]["passed"]
    assert report["verdict"]["steps"] >= 10_000
    assert "unicorn" in report["verdict"]["ran_on"]
    assert enmhw.load(folder / "controller.json").parameters == report["controller"]["parameters"] < 102
    assert report["controller"]["integer"]["mean"] > 0.96 * report["ancestor"]["fitness"]["mean"]
    assert {"ancestor.json", "network.png", "path.png", "report.html", "firmware/program.json"} <= set(
        contents(folder)
    )


def test_the_page_shows_the_figures_of_the_summary(finished):
    folder, report = finished
    page = (folder / "report.html").read_text("utf-8")
    for score in (
        report["ancestor"]["fitness"],
        report["controller"]["float"],
        report["controller"]["integer"],
    ):
        assert f"<dd>{Estimate(**score)}</dd>" in page
    assert re.search(r"instructions a step</dt><dd>[1-9]", page)


def test_one_thread_gives_the_same_files_as_two(finished, tmp_path):
    run(tmp_path / "one", threads=1)
    assert contents(tmp_path / "one") == contents(finished[0])


def test_it_resumes_its_own_folder(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    shutil.rmtree(folder / "firmware")
    evolved_at = (folder / "ancestor.json").stat().st_mtime_ns
    assert "no difference" in run(folder).stdout
    assert (folder / "ancestor.json").stat().st_mtime_ns == evolved_at
    assert contents(folder) == contents(finished[0])


def test_it_refuses_a_folder_that_holds_other_work(finished, tmp_path):
    before = contents(finished[0])
    assert "another run, whose seed is 0, not 1" in run(finished[0], "--seed", 1, status=2).stderr
    assert contents(finished[0]) == before
    (tmp_path / "controller.json").write_text("mine")
    assert "would be lost" in run(tmp_path, status=2).stderr
    assert contents(tmp_path) == {"controller.json": b"mine"}


def test_a_missed_goal_saves_the_best_and_exits_1(tmp_path):
    done = cli("evolve", "homing", "--generations", 2, "-o", tmp_path / "best.json", status=1)
    assert "is short of the goal, 0.75" in done.stderr
    assert enmhw.load(tmp_path / "best.json").parameters == 102


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--target", "unoo"), 'did you mean "uno"'),
        (("--keep", 2), "--keep is 2"),
        (("--set", "noise"), "NAME=VALUE"),
    ],
)
def test_bad_options_are_refused_on_one_line_before_any_work(more, message, tmp_path):
    line = run(tmp_path / "out", *more, status=2).stderr.splitlines()[-1]
    assert line.startswith("enmhw: ")
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_second_run_cannot_enter_a_folder_in_use(tmp_path):
    with run_folder.claimed(tmp_path, {}), pytest.raises(enmhw.InputError, match="in use by another run"):
        run_folder.claimed(tmp_path, {}).__enter__()
    with run_folder.claimed(tmp_path, {}):
        assert (tmp_path / "run.json").exists()


def test_an_edited_table_is_another_run_but_a_resaved_one_is_not(tmp_path):
    table, text = tmp_path / "fruit.csv", (ROOT / "examples" / "fruit.csv").read_text()
    table.write_text(text)
    options = {"folder": tmp_path / "run", "generations": 5, "effort": 0.001}
    first = enmhw.run(str(table), **options)
    table.write_text(text.replace(",", ";"))
    assert enmhw.run(str(table), **options).controller == first.controller
    table.write_text(text.replace("lime", "lemon", 1))
    with pytest.raises(enmhw.InputError, match=r"from before .*fruit\.csv was edited"):
        enmhw.run(str(table), **options)


def test_a_report_goes_only_when_its_firmware_does(finished, tmp_path):
    folder, verdict = shutil.copytree(finished[0], tmp_path / "copy"), finished[1]["verdict"]
    run_folder.withdraw_verdict(folder, verdict["digest"], "microbit")
    assert contents(folder) == contents(finished[0])
    run_folder.withdraw_verdict(folder, verdict["digest"], "uno")
    assert set(contents(finished[0])) - set(contents(folder)) == {"report.html", "report.json"}


def test_minimize_records_a_precision_and_saves_its_curve(tmp_path):
    file = enmhw.save(replace(enmhw.ready("homing"), precision=None), tmp_path / "in.json")
    options = ("--method", "magnitude", "--curve", tmp_path / "curve", "--json")
    curve = json.loads(cli("minimize", file, "-o", tmp_path / "out.json", *options).stdout)["curve"]
    assert enmhw.load(tmp_path / "out.json").precision is not None
    saved = [enmhw.load(path).parameters for path in sorted((tmp_path / "curve").glob("*.json"))]
    assert saved == [point["parameters"] for point in curve]
