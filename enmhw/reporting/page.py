"""Gathers the page's pictures and figures; the template lays them out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup

from enmhw.codegen import emit_c
from enmhw.compiler import module_name
from enmhw.evolution.history import Generation
from enmhw.network import Network
from enmhw.pictures import charts, draw_network, svg
from enmhw.pictures.episodes import COLOURS, episode
from enmhw.progress import status
from enmhw.proof import Proof
from enmhw.shapley import lesion_game, shapley
from enmhw.sim.estimate import Estimate
from enmhw.sim.population import Genome
from enmhw.sim.rollout import activity
from enmhw.sim.scoring import Scorer
from enmhw.sim.task import Task

MOST_ROUNDS, MOST_SIGNALS, MOST_STEPS, MOST_POINTS = 40, 48, 3000, 400
_SHAPLEY_SECONDS = 2  # at the task's nominal speed, for a network of 100 parameters


class Scores(NamedTuple):
    """Fitness, all on the same unseen episodes."""

    floats: Estimate
    integers: Estimate
    ancestor: Estimate | None


def render(
    controller: Network,
    task: Task | None,
    proof: Proof,
    scores: Scores | None,
    ancestor: Network | None,
    histories: Mapping[str, Sequence[Generation]],
) -> str:
    status("writing the report")
    networks = {"ancestor": ancestor, "controller": controller}
    diagrams = {key: _diagram(key, network, task) for key, network in networks.items() if network}
    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html.j2").render(
        title=task.name if task else "controller",
        controller=controller,
        ancestor=ancestor,
        scores=scores,
        diagrams={key: picture for key, (picture, _) in diagrams.items()},
        tips={key: tip for _, tips in diagrams.values() for key, tip in tips.items()},
        replay=task and _replay(controller, task),
        colours=COLOURS,
        charts=_charts(controller, histories),
        accuracy=proof.compiled.accuracy,
        image=proof.image,
        verdict=proof.verdict,
        sources=emit_c(proof.compiled.program, module_name(proof.compiled.program)),
    )


def _diagram(key: str, network: Network, task: Task | None) -> tuple[Markup, dict[str, str]]:
    """The picture, and what each of its synapses says on hover."""
    values = ["not measured"] * network.parameters
    if task is not None and network.parameters:
        steps = 2 * network.parameters * task.sample * task.steps * max(network.parameters / 100, 1)
        if (rounds := min(int(_SHAPLEY_SECONDS * task.throughput / steps), MOST_ROUNDS)) >= 2:
            genome = Genome(network)
            game = lesion_game(Scorer(task, genome.population(genome.genes)), genome, 0)
            values = list(map(str, shapley(game, len(genome), rounds, exact=False).estimates()))
    tips = {
        f"{key}-synapse-{index}": f"{synapse}\nweight {synapse.weight:.4g}\nShapley value {values[index]}"
        for index, synapse in enumerate(network.synapses)
    }
    return Markup(svg(draw_network(network, key))), tips


def _replay(network: Network, task: Task) -> dict[str, Any]:
    life, scene = episode(network, task, 0)
    values, live = activity(network, life.observations[:MOST_STEPS], task)[..., 0], network.live()
    rows = [row for row, name in enumerate(network.names) if name in live][-MOST_SIGNALS:]
    signals = [
        {"node": row, "name": network.names[row], "values": values[:, row].round(3).tolist()} for row in rows
    ]
    return {
        "fitness": float(life.fitness[0]),
        "steps": len(values),
        "period": task.period,
        "scene": scene,
        "poses": life.poses[:MOST_STEPS, :, 0].astype(float).round(3).tolist() if scene else None,
        "signals": signals,
    }


def _charts(controller: Network, histories: Mapping[str, Sequence[Generation]]) -> dict[str, Markup]:
    drawn = {}
    for stage, history in histories.items():
        if history:
            rows = np.column_stack([range(len(history)), np.array(history)[:, [0, 2]]])
            course = [part.mean(axis=0) for part in np.array_split(rows, min(len(rows), MOST_POINTS))]
            drawn[f"The population during {stage}"] = charts.courses([course])
    match controller.meta:  # it is free-form, so it may hold anything
        case {"minimized": {"curve": [_, *_] as curve}} if all(map(_is_point, curve)):
            sizes, scores = np.transpose(curve)
            lines = {
                "the best of each size": (sizes, scores),
                "chosen": (sizes[sizes == controller.parameters], scores[sizes == controller.parameters]),
            }
            drawn["The trade-off, on unseen episodes"] = charts.curves(
                lines, "parameters", "fitness", style="o-"
            )
    return {caption: Markup(svg(picture)) for caption, picture in drawn.items()}


def _is_point(point: object) -> bool:
    return isinstance(point, list) and len(point) == 2 and all(isinstance(n, int | float) for n in point)
