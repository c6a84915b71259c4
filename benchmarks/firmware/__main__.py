"""python -m benchmarks.firmware [SEED]: prints the tables of docs/generated-code.md."""

import importlib.util
import json
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.firmware.chips import Avr, CortexM0, Cost, Rows
from benchmarks.firmware.networks import family, minimized
from benchmarks.firmware.rivals import Rivals
from enmhw import compiler, files
from enmhw.codegen import KINDS, Program, emit_c, emit_micropython, sequences
from enmhw.network import Network
from enmhw.prediction import predict
from enmhw.targets import tools

_STEPS_OF_EACH_KIND = 150

# The quickest of many rounds, less the cost of the loop around the call. Rounds are short and start on a
# swept heap, so the float loops never pay for collecting their garbage.
_STOPWATCH = """
import gc, json, time, net, net_viper, loops
rows, outputs = json.load(open("rows.json")), [0] * 8
def timed(step):
    gc.collect()
    start = time.ticks_us()
    for row in rows:
        step(row, outputs)
    return time.ticks_diff(time.ticks_us(), start)
def idle():
    start = time.ticks_us()
    for row in rows:
        pass
    return time.ticks_diff(time.ticks_us(), start)
steps = [module.Controller().step for module in (loops, net, net_viper)]
rounds = [[timed(step) for step in steps] + [idle()] for _ in range(100)]
best = [min(times) for times in zip(*rounds)]
print(json.dumps([(taken - best[-1]) / len(rows) for taken in best[:-1]]))
"""


class Subject:
    """One network, with every implementation of it."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.fast, self.small = (
            compiler.compile(network, optimize=goal).program for goal in ("speed", "size")
        )
        self.rivals = Rivals(network, self.fast)
        rng = np.random.default_rng(2)
        kinds = [sequences(kind, network.inputs, _STEPS_OF_EACH_KIND, 1, rng)[..., 0] for kind in KINDS]
        beyond = rng.integers(self.fast.input_type.low, self.fast.input_type.high, kinds[0][:20].shape)
        self.rows: Rows = np.concatenate([*kinds, beyond])

    def ours(self, chip: Avr | CortexM0, program: Program) -> list[Cost]:
        costs = self.builds(chip, emit_c(program, "net"))
        if not all((cost.outputs == predict(program, self.rows)).all() for cost in costs):
            raise SystemExit(f"the {chip.name} disagrees with the interpreter")
        return costs

    def builds(self, chip: Avr | CortexM0, sources: dict[str, str]) -> list[Cost]:
        return [chip.measure(sources, level, self.fast, self.rows) for level in ("-Os", "-O2")]

    def error(self, cost: Cost) -> float:
        spans = [high - low for low, high in (port.raw for port in self.fast.outputs)]
        return float((np.abs(cost.outputs - predict(self.network, self.rows, floats=True)) / spans).max())


def _fastest(costs: list[Cost]) -> Cost:
    return min(costs, key=lambda cost: cost.time)


def _loop_columns(name: str, subject: Subject, costs: list[Cost], ours: Cost) -> dict[str, float]:
    loop = _fastest(costs)
    return {
        name: loop.time,
        f"× {name}": loop.time / ours.time,
        f"{name} flash": min(cost.flash for cost in costs),
        f"{name} RAM": loop.ram,
        f"{name} error %": 100 * subject.error(loop),
    }


def _chip_row(subject: Subject, chip: Avr | CortexM0, group: str) -> dict[str, float]:
    ours = _fastest(subject.ours(chip, subject.fast))
    row = {
        "synapses": len(subject.network.synapses),
        chip.unit: ours.time,
        "flash": ours.flash,
        "flash, size": min(cost.flash for cost in subject.ours(chip, subject.small)),
        "RAM": ours.ram,
        "error %": 100 * subject.error(ours),
    }
    row |= _loop_columns("loop", subject, subject.builds(chip, subject.rivals.sparse_loop()), ours)
    if group == "Minimized":
        row |= _loop_columns("wide loop", subject, subject.builds(chip, subject.rivals.wide_loop()), ours)
    if group != "Threshold" and isinstance(chip, Avr):
        emlearn = _fastest(subject.builds(chip, subject.rivals.emlearn()))
        if subject.error(emlearn) > 0.05:
            raise SystemExit("emlearn was given another network")
        row |= {"emlearn": emlearn.time, "× emlearn": emlearn.time / ours.time}
    return row


def _micropython_row(subject: Subject, folder: Path) -> dict[str, float]:
    scripts = {"loops.py": subject.rivals.float_loops(), "stopwatch.py": _STOPWATCH}
    scripts["rows.json"] = json.dumps(subject.rows[::4].tolist())
    files.write_all(folder, emit_micropython(subject.fast, "net") | scripts)
    loops, plain, viper = json.loads(tools.MICROPYTHON.run("stopwatch.py", folder=folder))
    return {
        "float loops": loops,
        "plain": plain,
        "× plain": loops / plain,
        "viper": viper,
        "× viper": loops / viper,
    }


def _print_table(title: str, rows: dict[str, dict[str, float]]) -> None:
    def line(cells: Iterable[str]) -> None:
        print(f"| {' | '.join(cells)} |")

    def numbers(values: Sequence[float]) -> list[str]:
        return [
            f"{v:,.0f}" if v >= 100 or v == int(v) else f"{v:.1f}" if v >= 2 else f"{v:.2f}" for v in values
        ]

    columns = list(next(iter(rows.values())))
    print(f"\n### {title}\n")
    line(["Network", *columns])
    line(["---", *["--:"] * len(columns)])
    for name, row in rows.items():
        line([name, *numbers(list(row.values()))])
    line(["**median**", *numbers([median(row[column] for row in rows.values()) for column in columns])])
    sys.stdout.flush()


def main(seed: int = 0) -> None:
    if importlib.util.find_spec("emlearn") is None:
        raise SystemExit("emlearn's C headers are needed: pip install --no-deps emlearn")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        chips = (Avr(folder), CortexM0(folder, "gcc"), CortexM0(folder, "clang"))
        groups = {"Homing": family("homing", seed), "Threshold": family("foraging", seed)}
        for title, networks in (groups | {"Minimized": minimized()}).items():
            subjects = {name: Subject(network) for name, network in networks.items()}
            for chip in chips:
                rows = {name: _chip_row(subject, chip, title) for name, subject in subjects.items()}
                _print_table(f"{title} networks on the {chip.name}", rows)
            if title != "Threshold":
                rows = {name: _micropython_row(subject, folder) for name, subject in subjects.items()}
                _print_table(f"{title} networks in MicroPython, µs a step", rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
