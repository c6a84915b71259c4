"""What minimization reveals about a forager's synapses and neurons."""

import numpy as np

from enmhw.analysis import importance, lesions
from enmhw.analysis.subject import Subject
from enmhw.minimization.pruning import SHAPLEY_ROUNDS
from enmhw.network import Network
from enmhw.pictures import charts, draw_traces
from enmhw.reference import Reference
from enmhw.reproduction.agents import families, family
from enmhw.reproduction.experiment import Finding, Lab, spread
from enmhw.sim.population import Genome
from enmhw.sim.rollout import activity, recording
from enmhw.sim.tasks import resolve
from enmhw.sim.worlds.foraging import HERE, SMELL

SURVIVAL_RUNS = 20
WAIT = 5  # steps of counting


def survival(lab: Lab) -> Finding:
    """The synapses of A2 that always survive are those with high Shapley values."""
    group = family(lab, "A2", SURVIVAL_RUNS)
    subject = _subject(group.ancestor.network)
    shares = importance.survival(subject.genome, [agent.network for agent in group.descendants])
    values = importance.of_parameters(subject, range(len(subject.genome)), lab.runs(SHAPLEY_ROUNDS)).values
    by_value = importance.ranks(values)
    by_size = importance.ranks(abs(subject.genome.genes))
    value_top, size_top = (int(ranks[shares == 1].max(initial=0)) for ranks in (by_value, by_size))
    return Finding(
        "Synapses that always survive rank at least twice as high by Shapley value as by magnitude",
        "14 survive; top 20 by Shapley value, top 70 by magnitude (20 runs)",
        f"{np.sum(shares == 1)} survive; top {value_top} by Shapley value, top {size_top} by magnitude "
        f"({len(group.descendants)} runs)",
        0 < 2 * value_top <= size_top,
        charts.survival(shares, by_value, by_size),
    )


def biases(lab: Lab) -> Finding:
    """In a minimized A2, the synapses outside of that core only stand in for biases."""
    group = family(lab, "A2", SURVIVAL_RUNS)
    network = min(group.descendants, key=lambda agent: agent.size).network
    core = importance.survival(Genome(network), [agent.network for agent in group.descendants]) == 1
    replacements = lesions.replace_synapses(_subject(network), range(len(network.synapses)))
    possible = np.array([replacement.possible for replacement in replacements], bool)
    losses = {
        f"{synapse}{', core' if inside else ''}": replacement.loss
        for synapse, inside, replacement in zip(network.synapses, core, replacements, strict=True)
    }
    others, fixed = np.sum(possible & ~core), np.sum(~possible & core)
    return Finding(
        "A bias can replace the synapses outside the core, but not those in it (three in four of each)",
        "8 of 8 others can be replaced; 13 of the core 14 cannot (1 network)",
        f"{others} of {np.sum(~core)} others can be replaced; {fixed} of the core {np.sum(core)} cannot "
        "(the smallest network)",
        bool(core.any() and others >= 0.75 * np.sum(~core) and fixed >= 0.75 * np.sum(core)),
        charts.bars(losses, "fitness lost with a bias in its place") if losses else None,
    )


def command_neuron(lab: Lab) -> Finding:
    """Clamping one neuron of a minimized A2 locks it into grazing or exploring."""
    group = family(lab, "A2")
    turning = []  # the shares of steps with a turn, under the two clamps of the clearest command neuron
    for agent in group.descendants:
        subject = _subject(agent.network)
        clamps = [lesions.clamp(subject, neuron) for neuron in agent.network.neurons]
        pairs = [sorted(map(_turning, (c.outputs_off, c.outputs_on))) for c in clamps if c.command]
        turning += sorted(pairs, key=lambda pair: pair[1] - pair[0])[-1:]
    locked = [pair for pair in turning if pair[1] - pair[0] >= lesions.SHIFT]
    rates = " or ".join(f"{share:.0%}" for share in np.mean(locked, axis=0)) if locked else "the same share"
    network = group.typical.network
    return Finding(
        "One neuron switches between grazing, with many turns, and exploring (in most runs)",
        "found (1 network)",
        f"in {len(locked)} of {len(group.descendants)} networks; clamped, they turn on {rates} of steps",
        2 * len(locked) > len(group.descendants),
        draw_traces(network, resolve(None, network)),
    )


def _turning(means: dict[str, float]) -> float:
    """The net share of steps that turn one way, since two turns at once cancel."""
    return abs(means["turn_left"] - means["turn_right"])


def counting(lab: Lab) -> Finding:
    """While a minimized agent counts, its neurons fire as its ancestor's do."""
    groups = families(lab, [f"C{index + 1}" for index in range(lab.runs(5))], 1)
    ancestors = [group.ancestor.network for group in groups]
    related = np.array([_alike(group.ancestor.network, group.typical.network) for group in groups])
    unrelated = np.array([_alike(one, other) for one in ancestors for other in ancestors if one is not other])
    steps = range(1, WAIT + 1)
    lines = {
        "its minimized form": (steps, related.mean(axis=0)),
        "unrelated agents": (steps, unrelated.mean(axis=0)),
    }
    fitness = (
        spread([group.ancestor.fitness for group in groups]),
        spread([g.typical.fitness for g in groups]),
    )
    return Finding(
        "While counting, over 80% of neurons fire as in the ancestor; in unrelated agents, 20 points fewer",
        "91%, and 49% in unrelated agents (5 pairs)",
        f"{spread(related.mean(axis=1).tolist(), 0)}%, and {spread(unrelated.mean(axis=1).tolist(), 0)}% "
        f"({len(groups)} pairs, fitness {' → '.join(fitness)})",
        bool(related.mean() > max(80, unrelated.mean() + 20)),
        charts.curves(lines, "step of the count", "neurons that fire alike, %", style="o-"),
    )


def _alike(ancestor: Network, other: Network) -> list[float]:
    """Start both from the ancestor's state on reaching food. A neuron that was removed is silent."""
    task = resolve(None, ancestor)
    life = recording(ancestor, task)
    seen = life.observations
    values = activity(ancestor, seen, task)
    on_food = (seen[:, HERE] == 1) & (seen[:, SMELL] == 1) & life.running
    step, episode = np.nonzero(on_food[1:-WAIT] & ~on_food[: -WAIT - 1])
    rows = [ancestor.names.index(name) for name in other.names]
    reference = Reference(other)
    reference.reset(len(step))
    reference.values[:] = values[step, :, episode].T[rows]
    shares = []
    for count in range(1, WAIT + 1):
        expected = values[step + count, :, episode].T
        reference.step(expected[: len(ancestor.inputs)])
        found = np.zeros_like(expected)
        found[rows] = reference.values
        shares.append(100 * float(np.mean((found == expected)[len(ancestor.inputs) :])))
    return shares


def _subject(network: Network) -> Subject:
    return Subject(network, resolve(None, network))
