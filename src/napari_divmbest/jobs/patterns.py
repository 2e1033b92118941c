"""Taking the well and the condition from the names of files, and picking files by name."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ..errors import settled_by
from ..io.finding import Found, without_suffixes

_PARTS = re.compile(r"\{([^{}]*)\}|(\*)|([^{}*]+)|(.)")
_TAKEN = ("file", "position", "status", "doubt", "notes", "model", "time point", "class", "label")
_TAKEN_BY_OBJECTS = ("roundness", "on edge", "inside", "agreement", "track", "parent")


@dataclass(frozen=True)
class NamePattern:
    """Each `{field}` and `*` stands for as little text as it can, within one name.

    The pattern is laid on the end of a path, with or without its suffix.

    >>> NamePattern.parse("{condition}/{well}_*").read("plate/DMSO/B02_s1_w2.ome.tif")
    {'condition': 'DMSO', 'well': 'B02'}
    """

    fields: tuple[str, ...]
    expression: re.Pattern[str]

    @classmethod
    def parse(cls, text: str) -> "NamePattern":
        fields, parts = [], []
        for name, star, plain, stray in _PARTS.findall(_plain(text.strip())):
            if stray or not (name.strip() or star or plain):
                raise _mistake(text, "has a brace without a partner or a name")
            fields += [name.strip()] * bool(name)
            parts.append("([^/]+?)" if name else "[^/]*?" if star else re.escape(plain))
        if not fields:
            raise _mistake(text, "names no field")
        for name in fields:
            if name in _TAKEN + _TAKEN_BY_OBJECTS or fields.count(name) > 1:
                raise _mistake(text, f"would make two columns named {name}")
        return cls(tuple(fields), re.compile(f"(?:^|/){''.join(parts)}$", re.IGNORECASE))

    def read(self, file: str) -> dict[str, str]:
        """Nothing if the name does not fit."""
        for name in (without_suffixes(Path(file)).as_posix(), file):
            if found := self.expression.search(_plain(name)):
                return dict(zip(self.fields, found.groups(), strict=True))
        return {}


@dataclass(frozen=True)
class NameList:
    """Names of files, folders or positions as they are typed or pasted, with * for any text.

    Case and suffixes do not count. A folder counts only within the tree that was searched.
    """

    names: Sequence[str]
    used: set[str] = field(default_factory=set)

    def holds(self, found: Found) -> bool:
        path = Path(os.path.normpath(found.path.absolute()))
        within = [path, without_suffixes(path), path / found.position]
        within += [without_suffixes(path) / found.position]
        within += path.parents[: len(found.file.parts) - 1]
        places = [_plain(place.as_posix()) for place in within]
        fitting = {name for name in self.names if any(map(_expression(name).search, places))}
        self.used.update(fitting)
        return bool(fitting)

    @property
    def unused(self) -> list[str]:
        return [name for name in self.names if name.strip() and name not in self.used]


@cache
def _expression(name: str) -> re.Pattern[str]:
    tail = posixpath.normpath(_plain(name.strip("\ufeff \t\r\n"))).split("../")[-1]
    parts = ({"*": "[^/]*", "?": "[^/]"}.get(sign, re.escape(sign)) for sign in tail)
    return re.compile(f"(?:^|/){''.join(parts)}$", re.IGNORECASE)


def _plain(text: str) -> str:
    """Windows has its own slash, and macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", text).replace("\\", "/")


def _mistake(text: str, what: str) -> ValueError:
    message = f'The pattern "{text}" {what}. One that works is "{{condition}}_{{well}}_*".'
    return settled_by(ValueError(message), "pattern")
