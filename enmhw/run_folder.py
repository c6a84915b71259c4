"""The folder that one `run` fills, and resumes from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from enmhw import checkpoint, controller_file, files
from enmhw.errors import InputError
from enmhw.evolution.history import Generation, Outcome, history_of
from enmhw.tables import format_table, read_table

FORMAT, VERSION = "enmhw-run", 1
FINGERPRINT = "fingerprint"
JOB, FIRMWARE = "run.json", "firmware"
ANCESTOR, EVOLUTION = "ancestor.json", "evolution.csv"
CONTROLLER, MINIMIZATION = "controller.json", "minimization.csv"
NETWORK, PATH = "network.png", "path.png"
SUMMARY, PAGE = "report.json", "report.html"
_LOCK = ".lock"
_OUTPUTS = (ANCESTOR, CONTROLLER, FIRMWARE, EVOLUTION, MINIMIZATION, NETWORK, PATH, SUMMARY, PAGE)


@contextmanager
def claimed(folder: Path, job: dict[str, Any]) -> Iterator[None]:
    """Keep the folder for this job and this process, unless it holds other work."""
    files.check_writable(folder / JOB)
    _check_job(folder, job)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder} is in use by another run. Wait for it, or choose another with -o."
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
    with lock:
        _check_job(folder, job)  # another run may have come and gone
        files.write(folder / JOB, _description(job))
        for stage in (folder / ANCESTOR, folder / CONTROLLER):
            if stage.exists():  # a kill may have come before its checkpoint was removed
                checkpoint.path_beside(stage).unlink(missing_ok=True)
        yield


def _description(job: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION, **job}, indent=2) + "\n"


def _check_job(folder: Path, job: dict[str, Any]) -> None:
    if not (folder / JOB).exists():
        for path in (folder / name for name in _OUTPUTS if (folder / name).exists()):
            raise InputError(f"{path} is not from this run, and would be lost. Choose another with -o.")
        return
    found = files.read_json(folder / JOB)
    for key, value in json.loads(_description(job)).items():
        if found.get(key) == value:
            continue
        if key != FINGERPRINT:
            theirs, ours = json.dumps(found.get(key)), json.dumps(value)
            raise InputError(
                f"{folder} holds another run, whose {key} is {theirs}, not {ours}. Choose another with -o."
            )
        if (folder / ANCESTOR).exists():  # until then, a task that failed can be mended in place
            raise InputError(
                f"{folder} holds a run from before {job['task']} was edited. Choose another with -o."
            )


def save_stage(folder: Path, history: str, network: str, outcome: Outcome) -> None:
    rows = ((number, *(round(figure, 4) for figure in row)) for number, row in enumerate(outcome.history))
    table = format_table(("generation", *Generation._fields), rows)
    # The network goes last, since it marks the stage as done.
    files.write_all(folder, {history: table, network: controller_file.dumps(outcome.best)})


def withdraw_verdict(folder: Path, digest: str, target: str) -> None:
    """Before new firmware is built, remove any report that is about another program or target."""
    with suppress(InputError, KeyError, TypeError):
        summary = files.read_json(folder / SUMMARY)
        if (summary["verdict"]["digest"], summary["firmware"]["target"]) == (digest, target):
            return
    for name in (PAGE, SUMMARY):
        (folder / name).unlink(missing_ok=True)


def histories(folder: Path) -> dict[str, tuple[Generation, ...]]:
    """Of the stages that have left one."""
    paths = (folder / name for name in (EVOLUTION, MINIMIZATION))
    return {p.stem: history_of(read_table(p, Generation._fields).tolist()) for p in paths if p.exists()}
