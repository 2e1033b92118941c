"""Deep networks take seconds for an image, so what they make of each case is kept in a folder."""

from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from napari_divmbest.evidence import description, segment_anything


@contextmanager
def kept_encodings(folder, case):
    """While this holds, every image that is encoded is taken to be that case's."""
    path = Path(folder, f"{case.kind}-{case.name}.npz")
    kept = dict(np.load(path)) if path.exists() else {}
    count, describe, encode = len(kept), description.describe_patches, segment_anything.encode

    def patches(*arguments):
        if "dino" not in kept:
            kept["dino"] = describe(*arguments)
        return kept["dino"]

    def encoding(*arguments):
        if "sam0" not in kept:
            kept.update({f"sam{i}": part for i, part in enumerate(encode(*arguments))})
        return [kept[name] for name in sorted(kept) if name.startswith("sam")]

    with (
        patch.object(description, "describe_patches", patches),
        patch.object(segment_anything, "encode", encoding),
    ):
        yield
    if len(kept) > count:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **kept)
