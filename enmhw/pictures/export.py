"""A network's diagram as a file."""

from pathlib import Path

from enmhw import files
from enmhw.errors import InputError
from enmhw.files import PathLike
from enmhw.network import Network
from enmhw.pictures.canvas import BLUE, ORANGE, png, printable, svg
from enmhw.pictures.networks import draw_network
from enmhw.progress import status


def draw(network: Network, path: PathLike) -> Path:
    """Write SVG, PNG or Graphviz's DOT, as the file's ending says."""
    status("drawing")
    match Path(path).suffix.lower():
        case ".svg":
            return files.write(path, svg(draw_network(network)))
        case ".png":
            return files.write(path, png(draw_network(network)))
        case ".dot" | ".gv":
            return files.write(path, dot(network))
    raise InputError(f"{path}: the name must end in .svg, .png or .dot")


def dot(network: Network) -> str:
    """Nodes are numbered, so that names appear in labels only."""
    node = {name: f"n{index}" for index, name in enumerate(network.names)}
    lines = ["rankdir=LR", *(f"{node[p.name]} [shape=box, label={_label(p.name)}]" for p in network.inputs)]
    for neuron in network.neurons:
        details = neuron.activation + (f", bias {neuron.bias:.4g}" if neuron.bias else "")
        lines.append(f"{node[neuron.name]} [label={_label(neuron.name, details)}]")
    for s in network.synapses:
        look = f'color="{BLUE if s.weight > 0 else ORANGE}", style={"dashed" if s.delay else "solid"}'
        lines.append(f'{node[s.source]} -> {node[s.target]} [label="{s.weight:.4g}", {look}]')
    for index, output in enumerate(network.outputs):
        lines.append(f"o{index} [shape=plaintext, label={_label(output.name)}]")
        lines += (f"{node[source]} -> o{index}" for source in output.sources)
    return "digraph controller {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _label(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})  # Graphviz reads entities in labels too
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
