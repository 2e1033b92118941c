"""Stopping a solve from another thread, and following its slow steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from .threads import is_abandoned

_listener: ContextVar[Callable[[float], object] | None] = ContextVar("listener", default=None)


class Cancelled(Exception):
    """The `cancel` event was set before the work finished."""


def check_cancelled(cancel: Event | None) -> None:
    """Raise `Cancelled` if the event is set, or if nobody waits for this thread's work."""
    if (cancel is not None and cancel.is_set()) or is_abandoned():
        raise Cancelled("the solve was cancelled")


@contextmanager
def reporting_to(listener: Callable[[float], object]) -> Iterator[None]:
    """Tell `listener` of each `report_progress` on this thread, however deep the call."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(fraction: float) -> None:
    if (listener := _listener.get()) is not None:
        listener(fraction)
