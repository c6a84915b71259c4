"""Checks plain data against a dataclass, and words the first fault for a person."""

import json
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import FailFast, TypeAdapter, ValidationError

from enmhw.errors import InputError, quoted, suggestion
from enmhw.files.reading import PathLike

Record = TypeVar("Record")

#: A list that may be long. A report of each of a million faults would take gigabytes.
Many = Annotated[tuple[Record, ...], FailFast()]

_UNKNOWN = "unexpected_keyword_argument"


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    """Making one takes milliseconds."""
    return TypeAdapter(kind)


def parse(kind: type[Record], document: object, origin: PathLike) -> Record:
    try:
        record: Record = adapter(kind).validate_python(document)  # type: ignore[arg-type]
    except ValidationError as failure:
        raise InputError(f"{origin}: {_first_fault(failure)}") from None
    return record


def parse_versioned(
    kind: type[Record], document: dict[str, Any], origin: PathLike, name: str, version: int
) -> Record:
    """Of a document whose "format" should be `name`."""
    body = dict(document)
    if (found := body.pop("format", None)) != name:
        title = name.removeprefix("enmhw-")
        raise InputError(f'{origin}: not a {title} file: "format" is {_shown(found)}, not "{name}"')
    if (found := body.pop("version", None)) != version or isinstance(found, bool):
        raise InputError(f'{origin}: "version" is {_shown(found)}, but this enmhw reads {version}')
    return parse(kind, body, origin)


def _first_fault(failure: ValidationError) -> str:
    faults = failure.errors(include_url=False)
    # A misspelt key is both unknown and missing; the unknown one shows the typo.
    fault = next((fault for fault in faults if fault["type"] == _UNKNOWN), faults[0])
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    place = quoted(place.lstrip("."))[1:-1]
    if fault["type"] == _UNKNOWN:
        *parent, key = fault["loc"]
        missing = (f["loc"][-1] for f in faults if f["type"] == "missing" and list(f["loc"][:-1]) == parent)
        return f"{place} is not a known key{suggestion(str(key), map(str, missing))}"
    match fault["type"]:
        case "value_error":
            return str(fault["ctx"]["error"])
        case "missing":
            return f"{place} is missing"
        case "union_tag_invalid":
            tag, known = fault["ctx"]["tag"], fault["ctx"]["expected_tags"]
            return f"{place} is a {quoted(tag)}, but should be one of {known}"
        case "dataclass_type":
            wanted = "should hold keys and their values"
        case _:
            wanted = fault["msg"].removeprefix("Input ").replace("tuple", "list").replace("Tuple", "it")
    return f"{place or 'a key'} is {_shown(fault['input'])}, but {wanted}"


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)[:60]
