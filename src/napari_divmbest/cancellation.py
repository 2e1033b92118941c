"""Stopping a solve from another thread."""

from threading import Event

from .threads import is_abandoned


class Cancelled(Exception):
    """The `cancel` event was set before the work finished."""


def check_cancelled(cancel: Event | None) -> None:
    """Raise `Cancelled` if the event is set, or if nobody waits for this thread's work."""
    if (cancel is not None and cancel.is_set()) or is_abandoned():
        raise Cancelled("the solve was cancelled")
