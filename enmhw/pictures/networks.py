"""A network as a diagram: inputs on the left, outputs on the right."""

from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, Patch
from numpy.typing import NDArray

from enmhw.network import Network, Synapse
from enmhw.pictures.canvas import BLUE, GREY, INK, ORANGE, figure, plain

Place = complex  # x + iy

MOST_DRAWN = 600  # synapses; of more, the strongest
MOST_LABELLED = 40
_MOST_NAMED = 200  # nodes; the names of more would be a smudge
_RADIUS = 0.33


def layout(network: Network) -> dict[str, Place]:
    """A place for each live input and neuron. A neuron's column is its distance from an output."""
    inputs, live = [port.name for port in network.inputs], network.live()
    distance = {source: 0 for output in network.outputs for source in output.sources if source not in inputs}
    queue = list(distance)
    for name in queue:
        for synapse in network.incoming[name]:
            if synapse.source in network.incoming and synapse.source not in distance:
                distance[synapse.source] = distance[name] + 1
                queue.append(synapse.source)
    farthest = max(distance.values(), default=0)
    columns = defaultdict(list, {0: [name for name in inputs if name in live]})
    for name, steps in distance.items():
        columns[1 + farthest - steps].append(name)

    height = max(map(len, columns.values()))
    spacing = max(2.0, 0.7 * height / len(columns))
    places: dict[str, Place] = {}

    def pull(name: str) -> float:
        """Near its sources, a neuron has fewer crossings."""
        return -fmean([places[s.source].imag for s in network.incoming[name] if s.source in places] or [0])

    for column, names in sorted(columns.items()):
        for row, name in enumerate(sorted(names, key=pull) if column else names):
            places[name] = complex(column * spacing, height * (0.5 - (row + 0.5) / len(names)))
    return places


def draw_network(network: Network, key: str = "network") -> Figure:
    """In SVG, its parts have the ids KEY-synapse-N and KEY-node-N."""
    places = layout(network)
    right = max(place.real for place in places.values())
    top = max(abs(place.imag) for place in places.values()) + 1.1
    picture = figure(min(0.6 * (right + 4.8), 24), min(1.2 * top + 0.7, 24))
    axes = picture.add_subplot(xlim=(-2.2, right + 2.6), ylim=(-top, top), aspect="equal")
    axes.set_axis_off()

    live = ((index, synapse) for index, synapse in enumerate(network.synapses) if synapse.target in places)
    synapses = sorted(live, key=lambda pair: -abs(pair[1].weight))
    labels: list[complex] | None = [] if len(synapses) <= MOST_LABELLED else None
    shown = synapses[:MOST_DRAWN]
    joined = {end for _, synapse in shown for end in (synapse.source, synapse.target)}
    joined |= {source for output in network.outputs for source in output.sources}
    places = {name: place for name, place in places.items() if name in joined}
    for index, synapse in shown:
        strength = abs(synapse.weight / synapses[0][1].weight)
        line = _draw_synapse(axes, synapse, places, strength, labels)
        line.set(gid=f"{key}-synapse-{index}", in_layout=False)
    _draw_nodes(axes, network, places, key)

    note = f", the strongest {MOST_DRAWN} synapses shown" if len(synapses) > MOST_DRAWN else ""
    axes.set_title(f"{network.parameters} parameters{note}", color=INK, fontsize=11)
    lines = [Line2D([], [], label="excites", color=BLUE), Line2D([], [], label="inhibits", color=ORANGE)]
    lines.append(Line2D([], [], label="one step late", color=GREY, linestyle="--"))
    picture.legend(handles=lines, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return picture


def _draw_synapse(
    axes: Axes, synapse: Synapse, places: dict[str, Place], strength: float, labels: list[complex] | None
) -> Patch:
    """`labels` holds the places of earlier weights, or is None if weights are not shown."""
    start, end = places[synapse.source], places[synapse.target]
    colour, dashes = BLUE if synapse.weight > 0 else ORANGE, "--" if synapse.delay else "-"
    width = 0.6 + 2.2 * strength
    if start == end:
        line: Patch = Circle((end.real, end.imag + 1.2 * _RADIUS), 0.8 * _RADIUS, fill=False)
        spots = [end + 2j * _RADIUS]
    else:
        bend = _bend(start, end, np.fromiter(places.values(), complex), synapse.delay)
        control = _control(start, end, bend)
        start, end = (point + _RADIUS * (control - point) / abs(control - point) for point in (start, end))
        ends = (start.real, start.imag), (end.real, end.imag)
        line = FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=11, connectionstyle=f"arc3,rad={bend}")
        spots = [_along(start, control, end, t) for t in (0.25, 0.6, 0.4, 0.75)]
    if labels is not None:
        middle = max(spots, key=lambda spot: min([0.6, *(abs(spot - other) for other in labels)]))
        labels.append(middle)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6, "alpha": 0.85}
        text = f"{synapse.weight:.3g}" if abs(synapse.weight) >= 10 else f"{synapse.weight:.2g}"
        axes.text(
            middle.real, middle.imag, text, color=colour, size=7, ha="center", va="center", bbox=backing
        )
    line.set(color=colour, linestyle=dashes, linewidth=width, alpha=0.85)
    axes.add_artist(line)  # add_patch would spend long on limits that are fixed already
    return line


def _control(start: complex, end: complex, bend: float) -> complex:
    return (start + end) / 2 - 1j * bend * (end - start)


def _along(start: complex, control: complex, end: complex, t: Any) -> Any:
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end


def _bend(start: complex, end: complex, nodes: NDArray[np.complex128], delay: int) -> float:
    """The gentlest curve that passes no other node. A delayed synapse may have a twin, so it always bends."""
    others = nodes[(nodes != start) & (nodes != end)]
    t = np.linspace(0, 1, 30)[:, np.newaxis]

    def clearance(bend: float) -> float:
        curve = _along(start, _control(start, end, bend), end, t)
        return float(np.abs(curve - others).min(initial=1.5 * _RADIUS))

    bends = (0.18, 0.3, -0.18, -0.3, 0.45) if delay else (0, 0.12, -0.12, 0.24, -0.24, -0.45)
    return max(bends, key=clearance)


def _draw_nodes(axes: Axes, network: Network, places: dict[str, Place], key: str) -> None:
    node = {name: index for index, name in enumerate(network.names)}
    neurons = {neuron.name: neuron for neuron in network.neurons}
    drives = defaultdict(list)
    for output in network.outputs:
        for source in output.sources:
            drives[source].append(output.name)
    for name, place in places.items():
        x, y = place.real, place.imag
        face = "white" if name in neurons else "#e8eaed"
        axes.add_artist(
            Circle((x, y), _RADIUS, facecolor=face, edgecolor=INK, zorder=4, gid=f"{key}-node-{node[name]}")
        )
        if name not in neurons:
            axes.text(x - 1.4 * _RADIUS, y, plain(name), ha="right", va="center", size=9)
        elif len(places) <= _MOST_NAMED:
            axes.text(x, y, plain(name, 5), ha="center", va="center", size=8, zorder=5)
            if neurons[name].bias:
                axes.text(
                    x, y - 1.2 * _RADIUS, f"bias {neurons[name].bias:.3g}", ha="center", va="top", size=7
                )
        if name in drives:
            label = f"→ {plain(', '.join(drives[name]))}"
            axes.text(x + 1.4 * _RADIUS, y, label, va="center", size=9, weight="bold", zorder=5)
