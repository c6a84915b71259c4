"""How much a descendant still resembles its ancestor. Each figure runs from 0 to 1, which is identical."""

from dataclasses import dataclass

import numpy as np

from enmhw.analysis.subject import Subject
from enmhw.sim.estimate import Estimate
from enmhw.sim.policy import FloatPolicy
from enmhw.sim.rollout import Rollout
from enmhw.sim.task import Signals

_CELLS = 10  # along each side of the floor


@dataclass(frozen=True)
class Similarity:
    neurons: dict[str, float]  # for each that both have, on the ancestor's observations
    outputs: dict[str, float]  # on the ancestor's observations
    places: float | None  # the overlap of where each spends its time, if the task has a floor plan
    ancestor_fitness: Estimate


def compare(descendant: Subject, ancestor: Subject) -> Similarity:
    task, life = ancestor.task, ancestor.life
    policy = FloatPolicy(task, descendant.network)
    policy.reset(len(life.lengths))
    actions, values = [], []
    for observations in life.observations:
        actions.append(policy.act(observations))
        values.append(policy.reference.values.copy())
    replayed = dict(zip(descendant.network.names, life.lived(np.array(values)), strict=True))
    neurons = {
        neuron.name: _agreement(ancestor.values(neuron.name), replayed[neuron.name])
        for neuron in descendant.network.neurons
        if neuron.name in ancestor.network.incoming
    }
    pairs = zip(task.outputs, life.lived(life.actions), life.lived(np.array(actions)), strict=True)
    outputs = {port.name: _agreement(theirs, ours, np.ptp(port.value)) for port, theirs, ours in pairs}
    return Similarity(neurons, outputs, _overlap(life, descendant.life), ancestor.fitness)


def _agreement(one: Signals, other: Signals, span: float = 1.0) -> float:
    """For step neurons, the share of moments at which both do the same."""
    return float(1 - np.abs(one - other).mean() / max(span, np.ptp([one, other])))


def _overlap(one: Rollout, other: Rollout) -> float | None:
    if not len(one.poses):
        return None
    places = [life.lived(life.poses)[:2].T.astype(np.float64) for life in (one, other)]
    edges = np.histogramdd(np.vstack(places), _CELLS)[1]
    return float(np.minimum(*(np.histogramdd(part, edges)[0] / len(part) for part in places)).sum())
