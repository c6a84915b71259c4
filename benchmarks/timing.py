"""python -m benchmarks.timing [--cpu] [JOB...]: each command and its API call, on three sizes of input.

A cell holds the command's seconds, the API call's seconds, and the command's peak memory. Cold is a new
process with no compiled kernels. `--cpu` counts CPU time, for a machine that is not idle.

Only `generate` has to search for a precision. The others find one recorded, as `minimize` leaves it.
"""

import contextlib
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import enmhw  # it loads lazily: a command's peak memory starts from this process's
from benchmarks.markdown import print_table

SIZES = ("small", "tenfold", "large")
#: About 100, 1,000 and 10,000 synapses, in a layered network and in homing's recurrent one.
LAYERED, RECURRENT = (7, 71, 715), (5, 25, 93)
ROWS = (10_000, 100_000, 1_000_000)


class Job(NamedTuple):
    """Both forms run in the folder of one size. They may read its `hidden` neurons, and a board's `port`."""

    command: str
    call: Callable[..., object]
    sizes: int = len(SIZES)  # an Uno has no room for the last


def _net(path: str = "net.json") -> "enmhw.Network":
    return enmhw.load(path)


def _homing(hidden: int) -> "enmhw.Task":
    return enmhw.task("homing", hidden=hidden, goal=0)


def _predict(controller: str, rows: str) -> object:
    from enmhw.tables import read_table

    network = _net(controller)
    return enmhw.predict(network, read_table(rows, [port.name for port in network.inputs]))


def _verify(**_: Any) -> object:
    program = enmhw.load_program("net.json")
    with enmhw.connect(program) as device:
        return enmhw.verify(program, device)


_SEARCH = "homing --set hidden={hidden} --set goal=0 --generations 25"
JOBS = {
    "evolve": Job(
        f"evolve {_SEARCH} -o out/net.json", lambda hidden, **_: enmhw.evolve(_homing(hidden), generations=25)
    ),
    "minimize": Job(
        "minimize net.json --effort 0.02 -o out/net.json", lambda **_: enmhw.minimize(_net(), effort=0.02)
    ),
    "import": Job(
        "import net.onnx --input-range 0 1 -o out/net.json",
        lambda **_: enmhw.import_network("net.onnx", input_range=(0, 1)),
    ),
    "evaluate": Job("evaluate net.json", lambda **_: (enmhw.evaluate(_net()), enmhw.robustness(_net()))),
    "generate": Job("generate bare.json -o out", lambda **_: enmhw.generate(_net("bare.json"), "out")),
    "predict-synapses": Job(
        "predict net.json ../small/rows.csv", lambda **_: _predict("net.json", "../small/rows.csv")
    ),
    "predict-rows": Job(
        "predict ../small/net.json rows.csv", lambda **_: _predict("../small/net.json", "rows.csv")
    ),
    "build": Job("build net.json -o out", lambda **_: enmhw.build(_net(), "microbit", "out")),
    "flash": Job(
        "flash net.json --target uno --port {port}", lambda port, **_: enmhw.flash(_net(), "uno", port), 2
    ),
    "verify": Job("verify net.json", _verify),
    "analyze": Job("analyze net.json --rounds 2", lambda **_: enmhw.analyze(_net(), rounds=2)),
    "draw": Job("draw net.json -o out/net.svg", lambda **_: enmhw.draw(_net(), "out/net.svg")),
    "report": Job("report net.json -o out/page.html", lambda **_: enmhw.report(_net(), "out/page.html")),
    "run": Job(
        f"run {_SEARCH} --effort 0.02 -o out",
        lambda hidden, **_: enmhw.run(_homing(hidden), "out", generations=25, effort=0.02),
    ),
}


def widened(hidden: int) -> "enmhw.Network":
    """A homing network with random weights, of 14 synapses for each hidden neuron."""
    import numpy as np

    task, rng = enmhw.task("homing"), np.random.default_rng(hidden)
    shape = task.layered(hidden, "sigmoid", recurrent=False)
    synapses = [
        enmhw.Synapse(s.source, s.target, round(rng.normal(0, 3 / len(shape.incoming[s.target]) ** 0.5), 4))
        for s in shape.synapses
    ]
    return task.network([enmhw.Neuron(n.name, n.activation) for n in shape.neurons], synapses, ["m0", "m1"])


def _write_inputs(folder: Path, hidden: int, rows: int) -> None:
    import numpy as np
    import onnx

    network, rng = widened(hidden), np.random.default_rng(0)
    enmhw.save(network, folder / "bare.json")
    enmhw.save(replace(network, precision=enmhw.compile(network).precision), folder / "net.json")
    names = [port.name for port in network.inputs]
    table = rng.integers(1024, size=(rows, len(names)))
    np.savetxt(folder / "rows.csv", table, "%d", ",", header=",".join(names), comments="")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> net (float[N, 12] x) => (float[N, 2] y)'
        "{ a = MatMul(x, first) b = Sigmoid(a) c = MatMul(b, second) y = Sigmoid(c) }"
    )
    for name, shape in {"first": (12, hidden), "second": (hidden, 2)}.items():
        weights = rng.normal(0, 3 / shape[0] ** 0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, folder / "net.onnx")


def _new_process(**environment: str) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_environment, (environment,))


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def _cpu_time() -> float:
    return sum(os.times()[:4])  # with that of compilers


def _call(job: str, folder: Path, clock: Callable[[], float], values: dict[str, Any]) -> float:
    with contextlib.chdir(folder), _fresh_output(folder):
        start = clock()
        JOBS[job].call(**values)
        return clock() - start


def _command(
    job: str, folder: Path, clock: Callable[[], float], values: dict[str, Any], **environment: str
) -> tuple[float, float]:
    """Seconds, and megabytes in the largest process."""
    arguments = [sys.executable, "-m", "enmhw", *JOBS[job].command.format(**values).split()]
    with _fresh_output(folder), tempfile.TemporaryFile("w+") as log:
        start = clock()
        child = subprocess.Popen(
            arguments, cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=log
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            log.seek(0)
            sys.exit(f"{job} failed on the {folder.name} input:\n{log.read()}")
        return clock() - start, usage.ru_maxrss / 1024


@contextlib.contextmanager
def _fresh_output(folder: Path) -> Iterator[None]:
    """Or `run` would resume."""
    yield
    shutil.rmtree(folder / "out", ignore_errors=True)


@contextlib.contextmanager
def _emulated_uno(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "enmhw", "emulate", "net.json", "--target", "uno"]
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, text=True, **streams) as emulator:
        try:
            yield emulator.stdout.readline().strip()
        finally:
            emulator.terminate()


def _row(job: str, root: Path, clock: Callable[[], float]) -> list[str]:
    """The first cell of each form has a new process and an empty kernel cache. The others reuse those."""
    with contextlib.ExitStack() as stack:
        port = "{port}" in JOBS[job].command and stack.enter_context(_emulated_uno(root / SIZES[0]))
        caches = [stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(2)]
        api, cells = stack.enter_context(_new_process(NUMBA_CACHE_DIR=caches[0])), []
        for size in (0, *range(JOBS[job].sizes)):
            given = job, root / SIZES[size], clock, {"hidden": RECURRENT[size], "port": port}
            seconds, megabytes = _command(*given, NUMBA_CACHE_DIR=caches[1])
            cells.append(f"{seconds:.1f} s; {api.submit(_call, *given).result():.1f} s; {megabytes:.0f} MB")
    return [job, *cells, *[""] * (len(SIZES) - JOBS[job].sizes)]


def main(*arguments: str) -> None:
    clock = _cpu_time if "--cpu" in arguments else time.perf_counter
    jobs = [job for job in arguments if job != "--cpu"] or list(JOBS)
    for job in set(jobs) - set(JOBS):
        sys.exit(f"there is no job {job}. The choices are {', '.join(JOBS)}.")
    with tempfile.TemporaryDirectory() as root:
        with _new_process() as helper:
            list(helper.map(_write_inputs, [Path(root, size) for size in SIZES], LAYERED, ROWS))
        header = ("Job: command; API; memory", "Small, cold", "Small", "Ten times", "Large")
        print_table(header, (_row(job, Path(root), clock) for job in jobs))


if __name__ == "__main__":
    main(*sys.argv[1:])
