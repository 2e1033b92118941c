"""Remake the pictures of the window, by following the manual's three jobs with the mouse.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/images/make.py [JOB ...]
"""

import os
import sys
import tempfile
from itertools import pairwise
from math import dist
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.feature import peak_local_max

sys.path.append(str(Path(__file__).parents[2] / "tests"))
os.environ["NAPARI_CONFIG"] = ""  # napari's default theme and layout, whoever runs this

import napari
from gui.user import User, pause

from napari_divmbest import samples
from napari_divmbest.gui.folder import sample
from napari_divmbest.objects.filters import Filter

HERE = Path(__file__).parent
BACKGROUND, OBJECT = 1, 2
ANIMATION_WIDTH = 830


class Photographer(User):
    frames = None  # while filming: each picture, and for how many milliseconds it shows

    def grab(self):
        """The canvas and the dock, without napari's own panels on the left."""
        pause(60)
        corner = self.canvas.mapTo(self.window, self.canvas.rect().topLeft())
        box = corner.x(), corner.y(), self.window.width(), corner.y() + self.canvas.height()
        return Image.fromqpixmap(self.window.grab()).convert("RGB").crop(box)

    def picture(self, name):
        self.wait()
        pause(500)  # thumbnails are drawn a little later
        self.grab().save(HERE / name, quality=72, optimize=True)

    def hold(self, milliseconds):
        self.wait()
        pause(300)
        self.frames.append((self.grab(), milliseconds))

    def _mouse(self, *event):
        super()._mouse(*event)
        if self.frames is not None:
            self.frames.append((self.grab(), 50))

    def start(self, job):
        self.viewer.layers.clear()
        self.project.mark_saved(self.project.revision)
        self.editor.open_project(None)
        self.choose_job(job)

    def open_sample(self, name):
        self.viewer.open_sample("napari-divmbest", name)
        self.wait()


def line(*corners, step=16):
    """Points along it, each of which is a frame."""
    parts = [np.linspace(a, b, round(dist(a, b) / step))[:-1] for a, b in pairwise(corners)]
    return np.vstack([*parts, corners[-1]])


def animation(user, _scratch):
    user.start("Cut out a region")
    user.viewer.add_image(samples.micrograph()[0], name="glands")
    user.wait()
    user.press(user.widget.classes.rows[BACKGROUND].paint)
    user.frames = []
    user.hold(500)
    user.paint(BACKGROUND, *line((262, 160), (330, 195), (450, 215)))
    user.paint(OBJECT, *line((50, 70), (110, 170), (150, 260)))
    user.hold(1300)
    for _ in user.candidates:
        user.press("Next")
        user.hold(900)
    user.paint(BACKGROUND, *line((75, 318), (125, 345), (175, 368)))
    user.hold(2200)

    pictures, durations = zip(*user.frames, strict=True)
    user.frames = None
    size = ANIMATION_WIDTH, ANIMATION_WIDTH * pictures[0].height // pictures[0].width
    pictures = [one.resize(size, Image.Resampling.LANCZOS) for one in pictures]
    # With one palette and no dithering, a frame stores only the pixels that changed.
    both = Image.fromarray(np.vstack([pictures[0], pictures[-1]]))
    palette = both.quantize(127, Image.Quantize.MAXCOVERAGE, kmeans=4)
    first, *rest = (one.quantize(palette=palette, dither=Image.Dither.NONE) for one in pictures)
    first.save(HERE / "strokes.gif", append_images=rest, save_all=True, duration=durations, loop=0)


def region(user, _scratch):
    user.start("Cut out a region")
    user.open_sample("micrograph")
    user.picture("strokes.jpg")
    user.segment()
    user.press("Side by side")
    user.picture("side-by-side.jpg")
    user.press("Side by side")
    user.press("Outline")
    user.press("Mix")
    user.picture("mix.jpg")
    user.press("Outline")
    user.accept("as classes")
    user.press("Measure")
    user.picture("table.jpg")


def counting(user, _scratch):
    user.start("Count objects")
    user.open_sample("nuclei")
    user.press("Count")
    user.picture("counting.jpg")
    user.project.set_filter(Filter("size", 300))
    user.press(user.widget.filters.edge)
    user.press("Next doubt")
    user.picture("filtering.jpg")


def paint_a_well(user, nuclei):
    """Short strokes in four of the true nuclei, and longer ones in the three widest gaps."""
    scale = next(layer.scale for layer in user.viewer.layers if layer.visible)
    for middle in ndimage.center_of_mass(nuclei > 0, nuclei, [1, 2, 3, 4]):
        user.paint(OBJECT, *np.add(middle, [(-1, -3), (1, 3)]) * scale, wait=False)
    room = ndimage.distance_transform_edt(np.pad(nuclei == 0, 1))
    for gap in peak_local_max(room, min_distance=30, num_peaks=3, exclude_border=False):
        reach = 0.7 * room[tuple(gap)] * np.array([(-0.4, -0.9), (0.4, 0.9)])
        user.paint(BACKGROUND, *(gap + reach) * scale, wait=False)
    user.wait()


def folder(user, scratch):
    user.start("Run a folder")
    user.add_folder(sample.write_sample(scratch / "sample plate"))
    user.project.change_settings(objects=True)
    user.project.set_classes(user.project.classes.changed(OBJECT, name="nuclei"))
    user.project.change_batch(pattern=sample.PATTERN)
    for name in list(user.listed)[::6]:
        user.go_to_listed(name)
        paint_a_well(user, sample.field(Path(name).stem)[1])
    user.picture("teaching.jpg")
    user.press(user.widget.teaching.teach)
    user.picture("folder.jpg")


def main():
    jobs = {job.__name__: job for job in (animation, region, counting, folder)}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DIVMBEST_RECOVERY"] = str(Path(scratch, "recovery"))
        user = Photographer(napari.Viewer())
        user.window.resize(1366, 740)
        for name in sys.argv[1:] or jobs:
            jobs[name](user, Path(scratch))
        user.editor.recovery.close()
        user.viewer.close()


if __name__ == "__main__":
    main()
