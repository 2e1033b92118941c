"""The results in one folder, under the names that the user gives to classes and conditions."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..outputs import StrPath
from .patterns import NamePattern
from .results import ImageResult, read_job, read_results

_SHORT_ID = 8
_MOST_NAMED = 3


@dataclass(frozen=True)
class Experiment:
    """`methods` has each distinct way in which labels were made, the commonest first."""

    folder: Path
    results: list[ImageResult]
    pattern: NamePattern | None
    class_names: dict[int, str]
    methods: list[tuple[dict[str, Any], int]]

    @classmethod
    def read(
        cls, folder: StrPath, pattern: str | None, class_names: Mapping[int, str] | None
    ) -> "Experiment":
        results = read_results(folder)
        if not results:
            raise ValueError(f"No images have been measured into {folder}.")
        if not class_names:
            with suppress(ValueError):  # The figures do not need the model.
                class_names = read_job(folder)[1]["class_names"]
        names = {value: f"class {value}" for result in results for value in result.classes}
        names |= {value: name for value, name in (class_names or {}).items() if name}
        uses = Counter(names.values())
        names = {v: name if uses[name] == 1 else f"{name} {v}" for v, name in sorted(names.items())}
        predicted = [result for result in results if result.status == "predicted"]
        made = {_method_of(result): result.made for result in predicted}
        counts = Counter(map(_method_of, predicted)).most_common()
        methods = [(made[method], count) for method, count in counts]
        return cls(
            Path(folder), results, NamePattern.parse(pattern) if pattern else None, names, methods
        )

    def identity(self, result: ImageResult | None) -> dict[str, str]:
        """The columns that say which image a row is of; with None, only their names."""
        blank = dict.fromkeys(
            ["file", "position", *(self.pattern.fields if self.pattern else ())], ""
        )
        if result is None:
            return blank
        return blank | {"file": result.file, "position": result.position} | self.fields(result)

    def fields(self, result: ImageResult) -> dict[str, str]:
        """What the pattern finds in the image's name, or else in that and its position."""
        if self.pattern is None:
            return {}
        # A link goes by its own name, and the way from the results may lack the folders' names.
        whole = Path(os.path.normpath(self._real_folder / result.image)).as_posix()
        names = [result.file, whole]
        names += [f"{name}/{result.position}" for name in names if result.position]
        return next(filter(None, map(self.pattern.read, names)), {})

    @cached_property
    def _real_folder(self) -> Path:
        return self.folder.resolve()

    def condition(self, result: ImageResult) -> str:
        """The field of that name, or the pattern's first, or with no pattern the image's folder."""
        if self.pattern is None:
            return result.file.rpartition("/")[0]
        name = "condition" if "condition" in self.pattern.fields else self.pattern.fields[0]
        return self.fields(result).get(name, "")

    def model_of(self, result: ImageResult) -> str:
        if result.status != "predicted":
            return ""
        return f"model {result.made['model'][:_SHORT_ID]}, candidate {result.made['candidate']}"

    @property
    def details(self) -> dict[str, Any]:
        shared = ("model", "candidate", "settings")
        return {key: made[key] for made, _ in self.methods[:1] for key in shared}

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.pattern and (unfit := [r.title for r in self.results if not self.fields(r)]):
            names = ", ".join(unfit[:_MOST_NAMED]) + ", ..." * (len(unfit) > _MOST_NAMED)
            notes.append(f"The pattern does not fit {len(unfit)} of the names: {names}")
        if len(self.methods) > 1:
            notes.append(
                f"The folder holds labels from {len(self.methods)} different models, candidates "
                "or releases, and the tables list them all."
            )
        return notes


def _method_of(result: ImageResult) -> tuple[Any, ...]:
    return tuple(result.made[key] for key in ("model", "candidate", "version"))
