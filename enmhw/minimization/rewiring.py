"""Mutations of sparse networks. A member is a list of genes, each with its own weight, source and target."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from enmhw import kernels
from enmhw.sim.population import BIAS

# The odds that a child's wiring changes, that it changes once more, and that its weights then change too.
RESTRUCTURE, RESTRUCTURE_AGAIN, RETUNE_TOO = 0.5, 0.2, 0.3
FINEST_STEP = 0.05  # of the mean weight


class Anatomy(NamedTuple):
    """What all members have in common. Arrays have an entry for each input, then for each neuron."""

    inputs: int
    mean: NDArray[np.float64]  # of the value, in the ancestor's life
    spread: NDArray[np.float64]  # about how far the value ranges
    may_delay: NDArray[np.bool_]  # whether a new synapse may read its last value
    motors: NDArray[np.int32]  # the neurons that outputs read
    largest_weight: float


class Member(NamedTuple):
    weight: NDArray[np.float64]
    source: NDArray[np.int32]
    target: NDArray[np.int32]


@kernels.njit
def mutate(rng: Generator, anatomy: Anatomy, weights: Any, sources: Any, targets: Any, cap: int) -> None:
    """Change each member a little, in place, and leave it at most `cap` genes."""
    for index in range(len(weights)):
        member = Member(weights[index], sources[index], targets[index])
        genes = np.flatnonzero(member.weight)
        scale = np.abs(member.weight).sum() / len(genes) if len(genes) else anatomy.largest_weight / 4
        if rng.random() < RESTRUCTURE or len(genes) == 0:
            _restructure(rng, anatomy, member, genes, scale)
            while rng.random() < RESTRUCTURE_AGAIN:
                _restructure(rng, anatomy, member, np.flatnonzero(member.weight), scale)
            if rng.random() < RETUNE_TOO:
                _retune(rng, anatomy, member, scale)
        else:
            _retune(rng, anatomy, member, scale)
        _shrink(rng, anatomy, member, cap)


@kernels.njit
def _any_of(rng: Generator, options: Any) -> Any:
    return options[int(rng.random() * len(options))]


@kernels.njit
def _retune(rng: Generator, anatomy: Anatomy, member: Member, scale: float) -> None:
    """Nudge a few weights far or many a little. Steps of every size occur, so none needs tuning."""
    genes = np.flatnonzero(member.weight)
    if len(genes) == 0:
        return
    count = int(len(genes) ** (rng.random() ** 2) + rng.random())
    step = scale * FINEST_STEP ** rng.random() / np.sqrt(count)
    for _ in range(count):
        gene = _any_of(rng, genes)
        moved = member.weight[gene] + step * rng.standard_normal()
        member.weight[gene] = min(max(moved, -anatomy.largest_weight), anatomy.largest_weight)


@kernels.njit
def _restructure(rng: Generator, anatomy: Anatomy, member: Member, genes: Any, scale: float) -> None:
    fresh = scale * rng.standard_normal()
    choice = rng.random()
    if choice < 0.35 or len(genes) == 0:
        target = _used_neuron(rng, anatomy, member, genes)
        _add(member, _new_source(rng, anatomy, member, genes, target), target, fresh * rng.random())
        return
    gene = _any_of(rng, genes)
    weight, source, target = member.weight[gene], member.source[gene], member.target[gene]
    if choice < 0.45:
        _delete(anatomy, member, gene)
    elif choice < 0.5:
        _delete_neuron(anatomy, member, target)
    elif choice < 0.55:  # a synapse that barely varies becomes a bias
        member.weight[gene] = 0
        _add(member, BIAS, target, weight * _mean(anatomy, source))
    elif choice < 0.75:
        member.weight[gene] = 0
        _add(
            member,
            _new_source(rng, anatomy, member, genes, target),
            target,
            weight if rng.random() < 0.5 else fresh,
        )
    elif choice < 0.83:
        member.weight[gene] = 0
        target = _used_neuron(rng, anatomy, member, genes)
        _add(
            member, _reachable(rng, anatomy, source, target), target, weight if rng.random() < 0.5 else fresh
        )
    elif choice < 0.93:
        _bypass(rng, anatomy, member, gene)
    else:  # a new path through any neuron, used or not
        middle = int(rng.random() * (len(anatomy.mean) - anatomy.inputs))
        _add(member, _new_source(rng, anatomy, member, genes, middle), middle, scale * rng.standard_normal())
        _add(member, _reachable(rng, anatomy, anatomy.inputs + middle, target), target, fresh * rng.random())


@kernels.njit
def _mean(anatomy: Anatomy, source: int) -> Any:
    return 1.0 if source == BIAS else anatomy.mean[source % len(anatomy.mean)]


@kernels.njit
def _used_neuron(rng: Generator, anatomy: Anatomy, member: Member, genes: Any) -> Any:
    if len(anatomy.motors) and (len(genes) == 0 or rng.random() < 0.3):
        return _any_of(rng, anatomy.motors)
    return member.target[_any_of(rng, genes)]


@kernels.njit
def _new_source(rng: Generator, anatomy: Anatomy, member: Member, genes: Any, target: int) -> Any:
    choice = rng.random()
    if choice < 0.1 or anatomy.inputs == 0:
        return BIAS
    if choice < 0.55:
        return int(rng.random() * anatomy.inputs)
    return _reachable(rng, anatomy, anatomy.inputs + _used_neuron(rng, anatomy, member, genes), target)


@kernels.njit
def _reachable(rng: Generator, anatomy: Anatomy, source: int, target: int) -> Any:
    """The row through which `target` can read this input or neuron without a cycle, or else BIAS."""
    if source == BIAS:
        return BIAS
    row = source % len(anatomy.mean)
    direct = row < anatomy.inputs + target
    if anatomy.may_delay[row] and not (direct and rng.random() < 0.5):
        return row + len(anatomy.mean)
    return row if direct else BIAS


@kernels.njit
def _add(member: Member, source: int, target: int, weight: float) -> None:
    """Add to the gene that joins the two, or else fill a free place, if there is one."""
    free = -1
    for gene in range(len(member.weight)):
        if member.weight[gene] == 0:
            free = gene
        elif member.source[gene] == source and member.target[gene] == target:
            member.weight[gene] += weight
            return
    if free >= 0:
        member.weight[free], member.source[free], member.target[free] = weight, source, target


@kernels.njit
def _delete(anatomy: Anatomy, member: Member, gene: int) -> None:
    """If the target has a bias, that takes over what the synapse gave on average."""
    given = member.weight[gene] * _mean(anatomy, member.source[gene])
    member.weight[gene] = 0
    for other in range(len(member.weight)):
        if (
            member.weight[other] != 0
            and member.source[other] == BIAS
            and member.target[other] == member.target[gene]
        ):
            member.weight[other] += given


@kernels.njit
def _delete_neuron(anatomy: Anatomy, member: Member, neuron: int) -> None:
    for gene in range(len(member.weight)):
        if member.target[gene] == neuron:
            member.weight[gene] = 0
        elif (
            member.source[gene] != BIAS and member.source[gene] % len(anatomy.mean) == anatomy.inputs + neuron
        ):
            _delete(anatomy, member, gene)


@kernels.njit
def _bypass(rng: Generator, anatomy: Anatomy, member: Member, gene: int) -> None:
    """Let a synapse read one of its source's own sources, so that the neuron between may drop out."""
    middle = member.source[gene] % len(anatomy.mean) - anatomy.inputs
    feeders = np.flatnonzero((member.target == middle) & (member.weight != 0))
    if member.source[gene] != BIAS and len(feeders):
        feeder, target = _any_of(rng, feeders), member.target[gene]
        weight = member.weight[gene] * np.sign(member.weight[feeder])
        member.weight[gene] = 0
        _add(member, _reachable(rng, anatomy, member.source[feeder], target), target, weight)


@kernels.njit
def _shrink(rng: Generator, anatomy: Anatomy, member: Member, cap: int) -> None:
    """Delete genes at random, as ENM does, but the weaker of two more readily."""
    for _ in range(np.count_nonzero(member.weight) - cap):
        genes = np.flatnonzero(member.weight)
        if len(genes) == 0:
            return
        one, other = _any_of(rng, genes), _any_of(rng, genes)
        _delete(
            anatomy,
            member,
            one if _strength(anatomy, member, one) < _strength(anatomy, member, other) else other,
        )


@kernels.njit
def _strength(anatomy: Anatomy, member: Member, gene: int) -> Any:
    source = member.source[gene]
    return abs(member.weight[gene]) * (0.5 if source == BIAS else anatomy.spread[source % len(anatomy.mean)])
