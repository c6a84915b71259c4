"""An analysis as a folder of tables, JSON and pictures."""

import json
from dataclasses import asdict
from pathlib import Path

from enmhw import files, pictures
from enmhw.analysis import Analysis
from enmhw.analysis.tables import tables
from enmhw.files import PathLike
from enmhw.network import Network
from enmhw.pictures import charts
from enmhw.progress import status
from enmhw.sim.task import Task
from enmhw.sim.tasks import resolve
from enmhw.tables import format_table

_MOST_BARS = 40


def save_analysis(
    analysis: Analysis, network: Network, folder: PathLike, task: Task | str | None = None
) -> list[Path]:
    """Write the tables as CSV, the whole as JSON, and pictures of both it and the network."""
    status("drawing")
    task, parameters = resolve(task, network), analysis.parameters
    drawn = {
        "network": pictures.draw_network(network),
        "path": pictures.draw_paths(network, task),
        "traces": pictures.draw_traces(network, task),
    }
    for name, values, label in (
        ("parameters", {p.name: p.shapley for p in parameters}, "Shapley value"),
        ("neurons", {n.name: n.shapley for n in analysis.neurons}, "Shapley value"),
        ("sensors", {s.name: s.loss for s in analysis.sensors}, "fitness lost if held at its mean"),
    ):
        largest = sorted(values.items(), key=lambda item: -item[1].mean)[:_MOST_BARS]
        drawn[name] = charts.bars(dict(largest), label) if largest else None
    if shares := [p.survival for p in parameters if p.survival is not None]:
        by_value, by_size = [p.shapley_rank for p in parameters], [p.magnitude_rank for p in parameters]
        drawn["survival"] = charts.survival(shares, by_value, by_size)

    contents: dict[str, str | bytes] = {"analysis.json": json.dumps(asdict(analysis), indent=2) + "\n"}
    contents |= {
        f"{name}.csv": format_table(*table.for_spreadsheets()) for name, table in tables(analysis).items()
    }
    contents |= {f"{name}.png": pictures.png(picture) for name, picture in drawn.items() if picture}
    return files.write_all(folder, contents)
