"""python -m benchmarks.transfer [FOLDER]: about six minutes. FOLDER keeps the evolved controllers."""

import sys
import tempfile
import time
from pathlib import Path

import enmhw
from benchmarks.markdown import print_table
from benchmarks.transfer.enki import Enki
from enmhw.sim.episodes import Episodes
from enmhw.sim.population import Population
from enmhw.sim.scoring import Scorer
from enmhw.sim.variation import nominal

SEEDS = (11, 12, 13, 14, 15)
TRIALS = (("cylinders", 20), ("cylinders", 100), ("boxes", 20), ("posts", 20))


def controller(seed: int, folder: Path) -> enmhw.Network:
    """As `enmhw run avoid --robot epuck2 --max-params 10 --seed SEED` makes it."""
    path = folder / f"avoid-{seed}.json"
    if not path.exists():
        ancestor = enmhw.evolve(enmhw.task("avoid", robot="epuck2"), seed=seed).best
        enmhw.save(enmhw.minimize(ancestor, max_params=10, seed=seed).best, path)
    return enmhw.load(path)


def in_enki(network: enmhw.Network, folder: Path) -> Enki:
    return Enki(enmhw.compile(network, robot="epuck2").program, folder / "enki")


def transfer_row(seed: int, folder: Path) -> list[object]:
    network = controller(seed, folder)
    enki = in_enki(network, folder)
    outcomes = [enki.drive(scene, lag, seed) for scene, lag in TRIALS]
    passed = [f"{outcome.passed:.0%}" for outcome in outcomes]
    return [seed, network.parameters, f"{outcomes[0].speed:.0f}", f"{outcomes[0].cells:.0f}", *passed]


def steps_per_second(network: enmhw.Network, task: enmhw.Task) -> float:
    """Only steps before a touch count, though the other lanes of a tile run on."""
    population = Population.of([network] * 100)
    scorer = Scorer(task, population, threads=1)
    scorer(population, Episodes(32))
    scorer.steps, began = 0, time.process_time()
    scorer(population, Episodes(2048))
    return scorer.steps / (time.process_time() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        header = ["Seed", "Parameters", "mm/s", "Cells", *(f"{scene}, {lag} ms" for scene, lag in TRIALS)]
        print_table(header, (transfer_row(seed, folder) for seed in SEEDS))

        network, varied = controller(SEEDS[0], folder), enmhw.task("avoid")
        speeds = {
            "Enki": in_enki(network, folder).steps_per_second(),
            "avoid": steps_per_second(network, nominal(varied)),
            "avoid, varied": steps_per_second(network, varied),
        }
        rows = ([name, f"{speed:,.0f}", f"{speed / speeds['Enki']:.0f}"] for name, speed in speeds.items())
        print_table(["Simulator", "Control steps per CPU-second", "Ratio"], rows)


if __name__ == "__main__":
    main()
