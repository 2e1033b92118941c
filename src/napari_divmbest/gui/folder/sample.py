"""A small simulated experiment to try a folder on."""

from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ...arrays import Array
from ...outputs import atomic_path

PATTERN = "{condition}_{well}"
_SIDE, _PIXEL_SIZE = 256, 0.65
# How many nuclei each well has, and their usual radius in pixels.
_WELLS = {
    **{f"control_B{well:02}": (30 + well * 7 % 9, 9) for well in range(2, 8)},
    **{f"treated_C{well:02}": (13 + well * 5 % 7, 12) for well in range(2, 8)},
}
_OUT_OF_FOCUS = "treated_C05"


def field(name: str) -> tuple[Array, Array]:
    """One well's image, and its nuclei, numbered. Exposure and lighting vary."""
    from skimage import draw, filters  # slow to import

    random = np.random.default_rng(list(_WELLS).index(name))
    (count, radius), nuclei = _WELLS[name], np.zeros((_SIDE, _SIDE), np.int32)
    centres = np.empty((0, 2))
    while len(centres) < count:
        centre = random.uniform(1.5 * radius, _SIDE - 1.5 * radius, 2)
        if (np.hypot(*(centres - centre).T) > 2.7 * radius).all():
            centres, radii = np.vstack([centres, centre]), radius * random.uniform(0.8, 1.2, 2)
            nuclei[draw.ellipse(*centre, *radii, rotation=random.uniform(0, 3))] = len(centres)
    stain = np.append(0, random.uniform(0.7, 1, count))[nuclei]
    stain *= 1 + 0.6 * filters.gaussian(random.normal(size=nuclei.shape), 1.5)
    light = 0.12 + filters.gaussian(stain, 5 if name == _OUT_OF_FOCUS else 1)
    light *= random.uniform(300, 500) * np.linspace(1, random.uniform(0.8, 1.2), _SIDE)
    return (100 + random.poisson(light)).astype(np.uint16), nuclei


def sample_folder() -> Path:
    return user_cache_path("napari-divmbest", appauthor=False) / "sample plate"


def write_sample(folder: Path | None = None) -> Path:
    """By default into the user's cache."""
    import tifffile

    folder = folder or sample_folder()
    folder.mkdir(parents=True, exist_ok=True)
    for name in _WELLS:
        if not (path := folder / f"{name}.tif").exists():
            stated = {"resolution": (1 / _PIXEL_SIZE,) * 2, "metadata": {"unit": "um"}}
            with atomic_path(path) as draft:
                tifffile.imwrite(draft, field(name)[0], imagej=True, **stated)  # type: ignore[arg-type]
    return folder
