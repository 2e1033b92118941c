"""Checks an installed package: segment and count by the command line, and validate the manifest."""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import tifffile

from napari_divmbest import samples


def run(command, *arguments, folder):
    program = Path(sysconfig.get_path("scripts"), command)
    environment = os.environ | {"PYTHONUTF8": "1"}
    subprocess.run([program, *arguments], cwd=folder, env=environment, check=True)


def segmented(image, scribbles, *options):
    with tempfile.TemporaryDirectory() as folder:
        tifffile.imwrite(Path(folder, "image.tif"), image)
        tifffile.imwrite(Path(folder, "scribbles.tif"), scribbles)
        files = "image.tif", "scribbles.tif", "-o", "out.tif"
        run("divmbest", "segment", *files, *options, folder=folder)
        return tifffile.imread(Path(folder, "out.tif"))


source, installed = Path(__file__).parents[1] / "src" / "napari_divmbest", Path(samples.__file__)
for path in [*source.rglob("*.npz"), *source.rglob("*.html")]:
    assert (installed.parent / path.relative_to(source)).is_file(), f"{path.name} is not installed"
run("npe2", "validate", "napari-divmbest", folder=tempfile.gettempdir())
assert segmented(*samples.nuclei(), "--objects").max() > 10, "the nuclei are not told apart"

image, scribbles = samples.micrograph()
candidates = segmented(image, scribbles)
assert candidates.shape == (5, *scribbles.shape), candidates.shape
assert len({candidate.tobytes() for candidate in candidates}) == 5, "some candidates are the same"
assert np.all((candidates == scribbles) | (scribbles == 0)), "a candidate breaks a scribble"
