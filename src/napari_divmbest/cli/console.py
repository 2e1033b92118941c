"""What the commands print: results on standard output, notes and progress on standard error."""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..outputs import Output
from ..segmentation.segmenter import Progress

SUMMARY_VERSION = 1

_LOGGED_SECONDS = 15  # between two states of the bar when it goes into a log file


class Console:
    def __init__(self, arguments: Namespace) -> None:
        self._quiet, self._summary = arguments.quiet, arguments.summary
        self._prints_summary = str(self._summary) == "-"
        self.summary_file = None if self._prints_summary else self._summary
        self._start = time.perf_counter()
        self.notes: list[str] = []

    def say(self, text: str) -> None:
        if not self._quiet:
            stream = sys.stderr if self._prints_summary else sys.stdout
            encoding = stream.encoding or "utf-8"
            print(text.encode(encoding, "replace").decode(encoding), file=stream)

    def note(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self.notes:
                self.notes.append(note)
                print(f"note: {note}", file=sys.stderr)

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """A progress callback. In a log file, its bar appears only once the job has proved slow."""
        bars: list[Any] = []
        is_live = sys.stderr.isatty()
        due = time.perf_counter() + (0 if is_live else _LOGGED_SECONDS)

        def show(fraction: float, text: str) -> None:
            if not bars and not self._quiet and fraction < 1 and time.perf_counter() >= due:
                from tqdm import tqdm

                layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
                pause = 0.1 if is_live else _LOGGED_SECONDS
                options = {"bar_format": layout, "mininterval": pause, "miniters": 0}
                bars.append(tqdm(None, text, 1, leave=False, initial=fraction, **options))
            for bar in bars:
                bar.set_description_str(text, refresh=False)
                bar.update(min(fraction, 1) - bar.n)

        try:
            yield show
        finally:
            for bar in bars:
                bar.close()

    def summarise(self, facts: dict[str, Any], output: Output | None) -> None:
        """`output` is the claim on `summary_file`."""
        if self._summary is None:
            return
        seconds = round(time.perf_counter() - self._start, 3)
        summary = {"version": SUMMARY_VERSION, **facts, "notes": self.notes, "seconds": seconds}
        text = json.dumps(summary, indent=2, default=str)
        if output is None:
            print(text)
        else:
            with output.writing() as draft:
                draft.write_text(text + "\n", newline="\n")
