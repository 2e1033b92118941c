"""The `divmbest` command. Nothing heavy is imported until a command has been chosen."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from threading import Event
from types import FrameType

from ..errors import USER_ERRORS, describe, parameters_of
from .arguments import with_options
from .options import build_parser

USER_MISTAKE = 2
INTERRUPTED = 130

# The modules that run commands, where they do not lie in this folder under the command's name.
_COMMANDS = {"gui": "..gui.app"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    arguments = build_parser().parse_args(argv)
    try:
        command = import_module(_COMMANDS.get(arguments.command, f".{arguments.command}"), __name__)
        if arguments.command == "gui":  # Qt's event loop has its own way with signals.
            return int(command.run(arguments))
        with _stopped_by_signals() as cancel:
            return int(command.run(arguments, cancel))
    except KeyboardInterrupt as interrupt:
        print("divmbest: stopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return INTERRUPTED
    except USER_ERRORS as error:
        if os.environ.get("DIVMBEST_TRACEBACK"):
            raise
        message = with_options(describe(error), parameters_of(error), arguments)
        print(f"divmbest: error: {message}", file=sys.stderr)
        return USER_MISTAKE


@contextmanager
def _stopped_by_signals() -> Iterator[Event]:
    """An event that Ctrl-C, or a job scheduler's SIGTERM, sets for the other threads."""
    cancel = Event()

    def stop(number: int, frame: FrameType | None) -> None:
        cancel.set()
        raise KeyboardInterrupt

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield cancel
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
