"""Progress goes through `logging`, so the API is silent until an application listens."""

import logging

log = logging.getLogger("enmhw")
status_log = logging.getLogger("enmhw.status")
_latest = ""


def status(message: str) -> None:
    """Say how far a long job has come. Each message replaces the last, so most are never shown."""
    global _latest
    _latest = message
    status_log.info(message)


def aside(message: str | None) -> None:
    """Say what holds the job up, or with None, that it goes on as before."""
    status_log.info(message or _latest)
