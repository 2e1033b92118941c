"""What became of each image of a batch, and of all of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..io.finding import Found

_MOST_NAMED = 20


@dataclass(frozen=True)
class FileReport:
    """What became of one image. `message` says why it failed, and `parameters` what may help.

    `position` names the image, if its file holds several.
    """

    input: Path
    output: Path | None
    status: Literal["done", "skipped", "failed"]
    message: str = ""
    notes: Sequence[str] = ()
    approximate: bool = False
    position: str = ""
    parameters: Sequence[str] = ()

    @classmethod
    def of(cls, found: Found, output: Path | None, status: Any, **rest: Any) -> "FileReport":
        path, position = found.address
        return cls(path, output, status, position=position, **rest)

    @property
    def title(self) -> str:
        return f"{self.input} [{self.position}]" if self.position else str(self.input)


@dataclass(frozen=True)
class BatchReport:
    candidate: int
    name: str
    output: Path
    files: Sequence[FileReport]

    @property
    def failed(self) -> list[FileReport]:
        return [file for file in self.files if file.status == "failed"]

    @property
    def headline(self) -> str:
        counts = Counter(file.status for file in self.files)
        others = "".join(f", {counts[s]} {s}" for s in ("skipped", "failed") if counts[s])
        where = f" The labels are in {self.output}." if len(self.failed) < len(self.files) else ""
        title = f"Candidate {self.candidate + 1} ({self.name})"
        return f"{title}: {counts['done']} done{others}.{where}"

    @property
    def notes(self) -> list[str]:
        """Each note once, with the images that it concerns."""
        noted = defaultdict(list)
        for file in self.files:
            for note in file.notes:
                noted[note].append(file.title)
        every = max(len(self.files) - len(self.failed), _MOST_NAMED)
        return [
            f"{f'All {len(names)} images' if len(names) == every else ', '.join(names)}: {note}"
            for note, names in noted.items()
        ]

    @property
    def text(self) -> str:
        failures = (f"{one.title}: {one.message}" for one in self.failed)
        return "\n".join([self.headline, *failures, *self.notes])
