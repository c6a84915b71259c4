"""Runs each page's `sh` and `python` blocks in order, in one folder.

Searches are cut short, except the tutorial's under ENMHW_SLOW=1.
A block whose first line is a comment with a file's name is saved under that name. Commands run in this
process, since starting each would take longer than its work.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import enmhw
from enmhw import executors, pipeline, targets
from enmhw.cli import app, console
from tests.docs.pages import MANUAL, blocks
from tests.support import ROOT, library, require_tool
from tests.targets.boards import require_avrdude, require_board

PORT = "/dev/ttyACM0"
FOR_MICROPYTHON = ("import enmhw_harness", "from homing import")
EXAMPLES = ROOT / "examples"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds the files that pages take for granted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(EXAMPLES / "fan", tmp_path, dirs_exist_ok=True)
    shutil.copy(EXAMPLES / "thermostat.py", tmp_path)
    shutil.copy(EXAMPLES / "cartpole_ppo.onnx", "policy.onnx")
    enmhw.save(enmhw.ready("homing"), "controller.json")
    yield tmp_path
    sys.modules.pop("thermostat", None)


@pytest.fixture(autouse=True)
def _modest(monkeypatch, page):
    def override(name, modules, **fixed):
        real = getattr(modules[0], name)
        for module in modules:
            monkeypatch.setattr(module, name, lambda *given, **named: real(*given, **named | fixed))

    def evolve(task, *, real=enmhw.evolve, **options):
        if isinstance(task, enmhw.Task) and task.goal is not None:
            task.goal = -1e9
        return real(task, **options | {"generations": 10, "runs": min(options.get("runs", 1), 2)})

    monkeypatch.setattr(console, "show_progress", lambda: None)
    for module in (enmhw, executors):  # no page's cluster is ever contacted
        monkeypatch.setattr(module, "parallel", lambda *_, real=enmhw.parallel, **__: real(1))
    if page.stem != "tutorial" or not os.environ.get("ENMHW_SLOW"):
        for module in (enmhw, pipeline):
            monkeypatch.setattr(module, "evolve", evolve)
        override("minimize", [enmhw, pipeline], effort=0.002)
        monkeypatch.setattr(enmhw, "spread", lambda job, items, real=enmhw.spread: real(job, items[:1]))
        override("analyze", [enmhw], rounds=2)
        override("verify", [targets], steps=100)


def require_what_it_uses(code):
    for word, name in (("gym:", "gymnasium"), (".onnx", "onnx")):
        if word in code:
            library(name)
    if re.search("--target (uno|pro-mini)", code):
        require_board("uno")
    if re.search("^cc |verify .*--robot epuck2", code, re.M):
        require_tool("cc")


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    assert arguments[:1] != ["flash"] or "--port" in arguments, "it would look for a real board"
    if program == "enmhw":
        assert not app(arguments, standalone_mode=False), line
    else:
        assert program in ("cc", "avr-gcc", "pytest"), f"fence this as `console`, with $ prompts: {line}"
        subprocess.run([*[sys.executable, "-m"] * (program == "pytest"), program, *arguments], check=True)


@contextlib.contextmanager
def on_an_uno(code):
    """The code, with the port of an emulated Uno that runs controller.json. It is too busy to leave on."""
    if PORT not in code:
        yield code
        return
    require_avrdude()
    if not Path("build").exists():
        enmhw.build("controller.json", "uno", "build")
    with enmhw.emulate("build/program.json", "uno", image="build/firmware.elf") as emulation:
        yield code.replace(PORT, emulation.port)


@pytest.mark.parametrize("page", [p for p in MANUAL if blocks(p, "sh", "python")], ids=lambda page: page.stem)
def test_a_page_runs_as_written(page, folder):
    everything = "".join(code for _, code in blocks(page, "sh", "python"))
    assert set(re.findall(r"(?:/dev/|\w+@)\w+", everything)) <= {PORT}, "no emulator stands in for that"
    require_what_it_uses(everything)
    for name in re.findall(r"runs/homing-0/\w+\.json", everything):
        enmhw.save(enmhw.ready("homing"), name)
    names = {"enmhw": enmhw, "__name__": "__main__"}
    for language, block in blocks(page):
        if named := re.match(r"(?:#|/\*) ([\w-]+\.\w+)\b", block):
            (folder / named[1]).write_text(block, "utf-8")
        elif language == "sh":
            with on_an_uno(block) as code:
                for line in code.replace("\\\n", "").splitlines():
                    run_line(line)
        elif language == "python" and not block.startswith(FOR_MICROPYTHON):
            with on_an_uno(block) as code:
                exec(code, names)
