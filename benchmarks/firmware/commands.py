"""python -m benchmarks.firmware.commands: what `generate` and `predict` cost, start-up included."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import chain, pairwise, product
from pathlib import Path

import numpy as np

import enmhw
from benchmarks.firmware.networks import family, minimized
from enmhw.network import Activation, Network, Neuron, Output, Port, Synapse


def _dense(sizes: tuple[int, ...], activation: Activation, *, recurrent: bool) -> Network:
    rng = np.random.default_rng(0)
    layers = [[f"n{depth}_{n}" for n in range(size)] for depth, size in enumerate(sizes)]
    joined = [(sources, targets, 0) for sources, targets in pairwise(layers)]
    joined += [(layer, layer, 1) for layer in layers[1:-1] if recurrent]
    synapses = (
        Synapse(source, target, rng.normal(0, len(sources) ** -0.5), delay)
        for sources, targets, delay in joined
        for source, target in product(sources, targets)
    )
    return Network(
        tuple(Port(name, (0, 1023), (-1, 1)) for name in layers[0]),
        tuple(Neuron(name, activation) for name in chain(*layers[1:])),
        tuple(synapses),
        tuple(Output(name, name, (-1, 1), (-127, 127)) for name in layers[-1]),
    )


def _report(work: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "enmhw", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    print(f"| {work} | {used.ru_utime + used.ru_stime:.1f} | {used.ru_maxrss // 1024} |", flush=True)


def main() -> None:
    homing, small = family("homing", 0)["homing-1"], minimized()["minimized-401"]
    networks = {
        "24 synapses, no task": homing,
        "10,208 synapses, relu layers": _dense((24, 88, 88, 4), "relu", recurrent=False),
        "10,304 synapses, recurrent tanh": _dense((16, 92, 4), "tanh", recurrent=True),
    }
    print("| Command | CPU s | Peak MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        file, table = Path(folder, "controller.json"), Path(folder, "rows.csv")
        for title, network in networks.items():
            _report(f"`generate`: {title}", "generate", enmhw.save(network, file), "-o", folder)
        _report(
            "`generate`: a minimized controller, in its task",
            "generate",
            enmhw.save(small, file),
            "-o",
            folder,
        )
        # A child's peak starts from this process's, which grows here.
        enmhw.save(replace(small, precision=enmhw.compile(small).precision), file)
        _report("`generate`: the same, with its precision recorded", "generate", file, "-o", folder)
        rows = np.random.default_rng(0).integers(1024, size=(1_000_000, len(homing.inputs)), dtype=np.int16)
        np.savetxt(table, rows, "%d", ",", header=",".join(port.name for port in homing.inputs), comments="")
        _report("`predict`: 1,000,000 rows of 12 inputs", "predict", enmhw.save(homing, file), table)


if __name__ == "__main__":
    main()
