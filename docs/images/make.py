"""Remake the pictures here: xvfb-run -a -s "-screen 0 1366x768x24" python docs/images/make.py"""

import os
import tempfile
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer
from scipy import ndimage

from napari_divmbest.gui.app import show_widget
from napari_divmbest.gui.folder import sample
from napari_divmbest.gui.painting import need_canvas
from napari_divmbest.objects.filters import Filter

recovery = tempfile.TemporaryDirectory()
os.environ["DIVMBEST_RECOVERY"] = recovery.name
viewer = napari.Viewer()
widget = show_widget(viewer)
window = widget.window()
window.resize(1366, 740)


def settle():
    loop = QEventLoop()
    for _ in range(2):
        QTimer.singleShot(500, loop.quit)
        loop.exec()
    if widget.is_busy:
        settle()


def picture(name, whole=False):
    """The window; unless `whole`, without napari's own panels on the left."""
    settle()
    path = Path(__file__).with_name(name)
    window.grab().save(str(path), "PNG")
    image = Image.open(path).convert("RGB")
    if whole:
        image.quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)
    else:
        image.crop((330, 24, 1366, 716)).save(path, quality=70, optimize=True)


settle()
viewer.open_sample("napari-divmbest", "micrograph")
picture("strokes.jpg")
widget.segment.click()
picture("screenshot.png", whole=True)
widget.candidates.side_by_side.click()
picture("side-by-side.jpg")
widget.candidates.side_by_side.click()
widget.candidates.outline.click()
widget.candidates.mix.click()
picture("mix.jpg")
widget.accept_as.setCurrentText("as separate instances")
widget.accept.click()
settle()
widget.tabs.setCurrentIndex(widget.tabs.count() - 1)
picture("table.jpg")

viewer.layers.clear()
widget.editor.project.mark_saved(widget.editor.project.revision)
widget.editor.open_project(None)
widget.tabs.setCurrentIndex(1)
viewer.open_sample("napari-divmbest", "nuclei")
settle()
counting = widget.objects
counting.setup.segment.click()
picture("counting.jpg")
widget.editor.project.set_filter(Filter("size", 300))
counting.filters.edge.click()
settle()
counting.doubtful.click()
picture("filtering.jpg")

viewer.layers.clear()
widget.editor.project.mark_saved(widget.editor.project.revision)
widget.editor.open_project(None)
plate = tempfile.TemporaryDirectory()
widget.tabs.setCurrentWidget(widget.folder.parent().parent())
widget.job.add([sample.write_sample(Path(plate.name, "sample plate"))])
settle()
project = widget.editor.project
project.change_settings(objects=True)
project.set_classes(project.classes.changed(2, name="nuclei"))
project.change_batch(pattern=sample.PATTERN)
for image in widget.folder.rows.order[::6]:
    project.show(image)
    need_canvas(widget.editor)
    _, nuclei = sample.field(Path(project.work.name).stem)
    scribbles = widget.editor.labels.scribbles
    for number in range(1, 5):
        scribbles.paint(np.argwhere(nuclei == number).mean(axis=0), 2)
    for spot in np.argwhere(ndimage.distance_transform_edt(nuclei == 0) > 4)[::2000]:
        scribbles.paint(spot, 1)
    settle()
widget.folder.teach.click()
picture("folder.jpg")
widget.editor.recovery.close()
viewer.close()
