"""Writing commands that are killed, or whose disk fills or is read-only, leave earlier results whole."""

import contextlib
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import enmhw
from enmhw import files
from tests.support import DATA, ROOT, cli
from tests.targets.boards import require_board

resource = pytest.importorskip("resource")

OLD, NEW = (DATA / "networks" / f"foraging-{number}.json" for number in (1, 2))
PROGRAM = DATA / "formats" / "program-1.json"
# Root writes anywhere, unless it gives up that right.
PLAIN_USER = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
WRITERS = {
    "generate": lambda file: ("generate", file, "-o", "out"),
    "draw": lambda file: ("draw", file, "-o", "out/network.svg"),
    "minimize": lambda file: (
        "minimize",
        file,
        "--task",
        "foraging",
        "--method",
        "random",
        "-o",
        "out/small.json",
    ),
    "ready": lambda file: ("ready", "homing" if file is OLD else "foraging", "-o", "out/ready.json"),
}


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_changes_nothing(writer, tmp_path):
    cli(*WRITERS[writer](OLD), cwd=tmp_path)
    before = contents(tmp_path)

    def allow_300_bytes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = cli(*WRITERS[writer](NEW), cwd=tmp_path, env=environment, preexec_fn=allow_300_bytes, status=2)
    assert "cannot write it" in done.stderr
    assert contents(tmp_path) == before


def test_a_read_only_folder_is_refused_before_the_search(tmp_path):
    folder = tmp_path / "read only"
    folder.mkdir(0o555)
    for arguments in (("evolve", "homing", "-o", folder / "a.json"), ("run", "homing", "-o", folder)):
        done = subprocess.run(
            [*PLAIN_USER, sys.executable, "-m", "enmhw", *arguments], capture_output=True, text=True
        )
        assert done.returncode == 2
        assert "is not a writable folder" in done.stderr.splitlines()[-1]
        assert "evolving" not in done.stderr


def test_a_writer_killed_at_any_moment_leaves_a_whole_file(tmp_path):
    """Every command writes through the same function."""
    path, chance = tmp_path / "controller.json", random.Random(0)
    networks = [enmhw.load(file) for file in (OLD, NEW)]
    enmhw.save(networks[0], path)
    script = (
        "import enmhw, sys\n"
        "networks = [enmhw.load(file) for file in sys.argv[2:]]\n"
        "print(flush=True)\n"
        "while True:\n"
        "    for network in networks: enmhw.save(network, sys.argv[1])"
    )
    for _ in range(8):
        with subprocess.Popen(
            [sys.executable, "-c", script, path, OLD, NEW], stdout=subprocess.PIPE
        ) as writer:
            writer.stdout.readline()
            deadline = time.monotonic() + chance.uniform(0.02, 0.1)
            try:
                while time.monotonic() < deadline:
                    assert enmhw.load(path) in networks
            finally:
                writer.kill()
        assert enmhw.load(path) in networks
        assert len(list(tmp_path.iterdir())) <= 2  # a draft, which the next writer clears
    enmhw.save(networks[0], path)
    assert list(tmp_path.iterdir()) == [path]


def test_two_writers_at_once_leave_the_whole_set_of_one(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            list(pool.map(lambda text: files.write_all(tmp_path / "out", dict.fromkeys("abcd", text)), "12"))
            assert contents(tmp_path) in [dict.fromkeys("abcd", text) for text in (b"1", b"2")]


def test_a_killed_commands_scratch_folder_is_cleared_and_a_live_one_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script = "import os\nfrom enmhw import files\nwith files.scratch(): os._exit(0)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    with files.scratch() as live:
        for folder in (both := list(tmp_path.iterdir())):
            os.utime(folder, (0, 0))
        with files.scratch():
            assert len(both) == 2
            assert [folder for folder in both if folder.exists()] == [live.parent]


def test_qemu_ends_with_a_command_that_is_killed(tmp_path):
    require_board("stm32f4")
    command = [sys.executable, "-m", "enmhw", "emulate", PROGRAM, "--target", "stm32f4"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as ours:
        try:
            port = int(ours.stdout.readline().rpartition(b":")[2])
            line = socket.create_connection(("127.0.0.1", port), timeout=60)
        finally:
            ours.kill()
    with line, contextlib.suppress(ConnectionResetError):
        while line.recv(100):  # it times out if QEMU still holds the other end
            pass


@pytest.mark.parametrize("target", ["microbit", "uno", "arduino", "micropython"])
def test_spaces_and_accents_suit_each_toolchain(target, tmp_path):
    require_board(target)
    folder = tmp_path / "l'été à Orléans"
    program = files.write(folder / "mon programme é.json", PROGRAM.read_bytes())
    options = {"cwd": folder, "env": os.environ | {"TMPDIR": str(folder)}}
    built = json.loads(cli("build", program, "--target", target, "-o", "b é", "--json", **options).stdout)
    with enmhw.connect(enmhw.load_program(program), target, image=folder / built["path"]):
        pass  # the handshake has shown that it runs this program


def test_a_read_only_installation_works_without_a_home(tmp_path):
    site, home = tmp_path / "site é", tmp_path / "home"
    shutil.copytree(ROOT / "enmhw", site / "enmhw", ignore=shutil.ignore_patterns("__pycache__"))
    home.mkdir()
    for folder in (home, site, *filter(Path.is_dir, site.rglob("*"))):
        folder.chmod(0o555)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(site)}
    script = (
        "import enmhw, sys\n"
        "from enmhw.sim.rollout import fitness\n"
        "from enmhw.cli import main\n"
        "print(enmhw.__file__, fitness(enmhw.ready('foraging'), enmhw.task('foraging')).mean > 0.38)\n"
        "main()"
    )
    command = [*PLAIN_USER, sys.executable, "-c", script, "build", PROGRAM, "-o", "out"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(f"{site / 'enmhw' / '__init__.py'} True")
    assert "Set NUMBA_CACHE_DIR" in done.stderr
    assert "firmware.hex" in contents(tmp_path)
