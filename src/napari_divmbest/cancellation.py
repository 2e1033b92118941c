"""Stopping a solve from another thread."""

from threading import Event


class Cancelled(Exception):
    """The `cancel` event was set before the work finished."""


def check_cancelled(cancel: Event | None) -> None:
    """Raise `Cancelled` if the event is set."""
    if cancel is not None and cancel.is_set():
        raise Cancelled("the solve was cancelled")
