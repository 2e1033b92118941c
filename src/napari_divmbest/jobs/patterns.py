"""Taking the well, the condition and the like from the names of files."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import settled_by
from ..io.finding import without_suffixes

_PARTS = re.compile(r"\{([^{}]*)\}|(\*)|([^{}*]+)|(.)")
_TAKEN = ("file", "position", "status", "doubt", "class", "label", "notes", "model")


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
        for name, star, plain, stray in _PARTS.findall(text.strip().replace("\\", "/")):
            if stray or not (name.strip() or star or plain):
                raise _mistake(text, "has a brace without a partner or a name")
            fields += [name.strip()] * bool(name)
            parts.append("([^/]+?)" if name else "[^/]*?" if star else re.escape(plain))
        if not fields:
            raise _mistake(text, "names no field")
        for name in fields:
            if name in _TAKEN or fields.count(name) > 1:
                raise _mistake(text, f"would make two columns named {name}")
        return cls(tuple(fields), re.compile(f"(?:^|/){''.join(parts)}$", re.IGNORECASE))

    def read(self, file: str) -> dict[str, str]:
        """Nothing if the name does not fit."""
        for name in (without_suffixes(Path(file)).as_posix(), file):
            if found := self.expression.search(name):
                return dict(zip(self.fields, found.groups(), strict=True))
        return {}


def _mistake(text: str, what: str) -> ValueError:
    message = f'The pattern "{text}" {what}. One that works is "{{condition}}_{{well}}_*".'
    return settled_by(ValueError(message), "pattern")
