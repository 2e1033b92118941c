"""Checks an installed package: segment a sample by the command line, and validate the manifest."""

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


image, scribbles = samples.micrograph()
with tempfile.TemporaryDirectory() as folder:
    tifffile.imwrite(Path(folder, "image.tif"), image)
    tifffile.imwrite(Path(folder, "scribbles.tif"), scribbles)
    run("divmbest", "segment", "image.tif", "scribbles.tif", "-o", "out.tif", folder=folder)
    run("npe2", "validate", "napari-divmbest", folder=folder)
    candidates = tifffile.imread(Path(folder, "out.tif"))

assert candidates.shape == (5, *scribbles.shape), candidates.shape
assert len({candidate.tobytes() for candidate in candidates}) == 5, "some candidates are the same"
assert np.all((candidates == scribbles) | (scribbles == 0)), "a candidate breaks a scribble"
