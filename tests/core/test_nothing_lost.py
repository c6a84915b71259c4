"""Writing commands that are killed, or whose disk fills or is read-only, leave earlier results whole."""

import os
import random
import subprocess
import sys
import time

import pytest

import enmhw
from tests.support import DATA, cli

resource = pytest.importorskip("resource")

OLD, NEW = (DATA / "networks" / f"foraging-{number}.json" for number in (1, 2))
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
    # Root writes anywhere, unless it gives up that right.
    plain_user = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    for arguments in (("evolve", "homing", "-o", folder / "a.json"), ("run", "homing", "-o", folder)):
        done = subprocess.run(
            [*plain_user, sys.executable, "-m", "enmhw", *arguments], capture_output=True, text=True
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
