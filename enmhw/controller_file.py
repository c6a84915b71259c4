"""A `Network` as JSON that people can read, edit and diff: one line for each part."""

import json
from pathlib import Path
from typing import Any

from enmhw import files
from enmhw.files import PathLike
from enmhw.network import Network

FORMAT = "enmhw-controller"
VERSION = 1
_LISTS = ("inputs", "neurons", "synapses", "outputs")


def load(path: PathLike) -> Network:
    """Read a controller file."""
    return from_document(files.read_json(path), path)


def save(network: Network, path: PathLike) -> Path:
    """Write a controller file, whole or not at all."""
    return files.write(path, dumps(network))


def from_document(document: dict[str, Any], origin: PathLike) -> Network:
    return files.parse_versioned(Network, document, origin, FORMAT, VERSION)


def to_document(network: Network) -> dict[str, Any]:
    body = files.adapter(Network).dump_python(network, mode="json", by_alias=True, exclude_defaults=True)
    head = {key: value for key, value in body.items() if key not in (*_LISTS, "meta") and value}
    tail = {"meta": body["meta"]} if network.meta else {}
    return {"format": FORMAT, "version": VERSION, **head, **{key: body[key] for key in _LISTS}, **tail}


def dumps(network: Network) -> str:
    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def entry(key: str, value: Any) -> str:
        if key in _LISTS and value:
            return f'  "{key}": [\n' + ",\n".join(f"    {line(item)}" for item in value) + "\n  ]"
        return f'  "{key}": {line(value)}'

    return "{\n" + ",\n".join(entry(*item) for item in to_document(network).items()) + "\n}\n"
