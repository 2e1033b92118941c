"""The folder in which a job's blocks gather, and from which an interrupted job goes on."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from ..outputs import Output
from ..outputs.atomic import LONGEST_NAME, remove, short_name
from ..outputs.records import kind_of


@dataclass(frozen=True)
class Unfinished:
    """The claim on `output` covers this folder too."""

    output: Output
    path: Path

    @classmethod
    def beside(cls, output: Output) -> "Unfinished":
        name = f"{output.path.name}.partial"
        if len(os.fsencode(name)) > LONGEST_NAME:
            name = f"{short_name(output.path.name)}.zarr.partial"
        return cls(output, output.path.with_name(name))

    @property
    def receipts(self) -> Path:
        """It is made first, so it marks the folder as ours however early a job is killed."""
        return self.path / "receipts"

    def open(self, sizes: dict[str, int], chunks: dict[str, int], dtype: DTypeLike) -> Any:
        """The array of labels. The receipts are kept only if it is."""
        from ..io.ome_zarr import open_labels

        is_empty = not self.path.exists() or (self.path.is_dir() and not any(self.path.iterdir()))
        if not (is_empty or self.receipts.is_dir() or kind_of(self.path) is not None):
            raise ValueError(f"{self.path} is in the way, and is not ours: name another path.")
        self.receipts.mkdir(parents=True, exist_ok=True)
        array, is_new = open_labels(self.path, sizes, chunks, dtype)
        if is_new:
            for receipt in self.receipts.iterdir():
                remove(receipt)
        return array

    def discard(self) -> None:
        """For a job that was begun in blocks, and has now been done in one piece."""
        if self.receipts.is_dir():
            remove(self.path)

    def publish(self) -> None:
        self.output.check()  # While a refusal still costs no finished block.
        for leftover in (self.receipts, *self.path.rglob("*.partial")):  # Zarr's, after a kill
            remove(leftover)
        self.output.publish(self.path)
