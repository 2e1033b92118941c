"""What a large image leaves to later turns of the window, or to other threads, still happens."""

import gc
from threading import Event

import numpy as np
import pytest
import tifffile
from gui.scenes import cells
from gui.test_counting import count
from gui.test_project import drop, save
from gui.user import pause
from napari.components import ViewerModel
from qtpy.QtCore import QObject, Qt

from napari_divmbest import Segmenter
from napari_divmbest.gui import source
from napari_divmbest.gui.collecting import Freezer
from napari_divmbest.gui.file_images import FileImage


@pytest.fixture
def large(monkeypatch):
    """Every image counts as large."""
    monkeypatch.setattr(source, "_MOST_AT_ONCE", 0)


def test_a_project_is_read_in_the_background_and_then_solved(user, large, tmp_path):
    image, scribbles, _ = cells()
    tifffile.imwrite(tmp_path / "cells.tif", image)
    user.editor.open_image(tmp_path / "cells.tif")
    user.wait()
    user.viewer.add_labels(scribbles, name="scribbles")
    path = save(user, tmp_path / "work.divmbest")
    drop(user, path)
    assert np.array_equal(user.viewer.layers["scribbles"].data, scribbles)
    assert (user.shown.data == scribbles)[scribbles > 0].all()

    tifffile.imwrite(tmp_path / "cells.tif", cells(seed=1)[0])
    drop(user, path)
    assert "cells.tif" in user.hint
    (tmp_path / "cells.tif").unlink()
    drop(user, path)
    assert "cells.tif is missing" in user.hint


def test_leaving_an_image_while_it_is_read(user, large, tmp_path, monkeypatch):
    images = [cells(seed)[0] for seed in range(3)]
    for number, image in enumerate(images):
        tifffile.imwrite(tmp_path / f"{number}.tif", image)
    user.add_folder(tmp_path)
    user.paint(2, (20, 15), (20, 25))
    first, second, third = user.project.images
    strokes, gate, read = user.project.work.strokes, Event(), FileImage.read
    monkeypatch.setattr(FileImage, "read", lambda *given: gate.wait(20) and read(*given))

    user.editor.attempt(lambda: user.project.show(second))
    pause(20)
    assert user.hint.startswith("Reading")
    assert not any(layer.visible for layer in user.viewer.layers)
    user.editor.attempt(lambda: user.project.show(third))
    gate.set()
    user.wait()
    (layer,) = user.viewer.layers
    assert np.array_equal(layer.data, images[2])
    assert user.project.work.is_blank

    user.editor.attempt(lambda: user.project.show(first))
    user.wait()
    assert user.project.work.strokes == strokes
    assert np.count_nonzero(user.viewer.layers["scribbles"].data) == len(strokes)


def test_stored_objects_are_counted_in_the_background(user, large, tmp_path):
    panel = count(user)
    objects = user.shown.data.copy()
    drop(user, save(user, tmp_path / "work.divmbest"))
    assert np.array_equal(user.shown.data, objects)
    assert panel.count.text() == f"{len(np.unique(objects)) - 1} objects"


def test_napari_undoes_an_accept_whose_layer_came_in_steps(solved, large):
    solved.accept("as classes")
    layer = solved.viewer.layers["accepted classes"]
    accepted = layer.data.copy()
    assert np.array_equal(accepted == 2, solved.labels[0] == 2)
    layer.undo()
    solved.wait()
    assert not layer.data.any()
    assert not solved.project.accepts
    layer.redo()
    assert np.array_equal(layer.data, accepted)


def test_the_preview_is_told_what_is_on_screen(solved, monkeypatch):
    views, preview = [], Segmenter.preview

    def noting(self, *arguments, **options):
        views.append(options["view"])
        return preview(self, *arguments, **options)

    monkeypatch.setattr(Segmenter, "preview", noting)
    camera = solved.viewer.scene.camera
    camera.center, camera.zoom = (64, 66), 40
    solved.paint(2, (64, 63), (64, 69))
    for side, centre in zip(views[-1], (64, 66), strict=True):
        assert centre - 15 < side.start < centre - 3 < centre + 3 < side.stop < centre + 15


def test_the_polygon_tool_works_on_our_layers(solved):
    layer = solved.viewer.layers.selection.active = solved.shown
    layer.mode, layer.selected_label = "polygon", 2
    for corner in (72, 4), (72, 16), (82, 16), (82, 4):
        solved.drag(corner)
    solved.type_key(Qt.Key.Key_Return)
    assert solved.shown.data[77, 10] == 2


def test_the_collector_sees_a_layer_from_before_the_widget_once_it_is_deleted(qapp):
    viewer, window = ViewerModel(), QObject()
    viewer.add_image(np.eye(9))
    Freezer(viewer, window)
    viewer.layers.remove(viewer.add_image(np.eye(9)))
    assert gc.get_freeze_count()
    viewer.layers.clear()
    assert not gc.get_freeze_count()
