import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from gui.scenes import cells
from gui.user import pause
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication

from napari_divmbest.gui import painting
from napari_divmbest.gui.opening import open_image
from napari_divmbest.gui.reopening import project_layers
from napari_divmbest.io.project import read_project


def save(user, path):
    with user.saving_to(path):
        user.press("Save project…")
    return path


def drop(user, path):
    """Drag a file into an emptied window."""
    user.viewer.layers.clear()
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(str(path))])
    how = (Qt.DropAction.CopyAction, files, Qt.MouseButton.LeftButton)
    spot, keys = QPointF(50, 50), Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(user.canvas, QDragEnterEvent(spot.toPoint(), *how, keys))
    QApplication.sendEvent(user.canvas, QDropEvent(spot, *how, keys))
    pause(20)
    user.wait()


def state(user):
    layers = {layer.name: (layer.data.tolist(), list(layer.scale)) for layer in user.viewer.layers}
    return layers, replace(user.workspace.session, candidates=None)


@pytest.fixture
def saved(user, tmp_path):
    pixels, scribbles, _ = cells()
    (tmp_path / "old" / "raw").mkdir(parents=True)
    path = tmp_path / "old" / "raw" / "cells.tif"
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    open_image(user.viewer, path)
    user.viewer.add_labels(scribbles, name="scribbles", scale=(0.5, 0.5), units=("um", "um"))
    user.widget.settings.controls["m"].value = 1
    return save(user, tmp_path / "old" / "work.divmbest")


def test_save_change_everything_save_over_move_and_reload(user, saved, tmp_path):
    user.segment()
    user.accept("as separate instances")
    user.accept("as classes")
    user.paint(2, (32, 31), (32, 35))
    user.widget.settings.controls["m"].value = 3
    painting.change_class(user.workspace, 2, name="=nuclé", colour="#123456")
    user.press("Add class")
    user.press("Next")
    user.shown.paint((78, 10), 2)
    disputed = np.argwhere((user.labels != user.labels[0]).any(axis=0))
    user.widget.comparison.mix_at(tuple(disputed[0] / 2))
    save(user, saved)
    before, origins = state(user), user.viewer.layers["accepted objects"].metadata

    shutil.move(tmp_path / "old", tmp_path / "new")
    drop(user, tmp_path / "new" / "work.divmbest")
    assert state(user) == before
    assert user.shown is user.candidates[1]
    reopened = user.viewer.layers["accepted objects"].metadata
    assert reopened["divmbest objects"] == origins["divmbest objects"]
    project = read_project(tmp_path / "new" / "work.divmbest")
    assert project.header.images[0].path == "raw/cells.tif"
    assert "image_0" not in project.arrays


def test_opening_a_project_opens_the_widget(user, saved):
    user.close_widget()
    user.viewer.layers.clear()
    user.viewer.open(saved, plugin=None)
    pause(20)
    assert len(user.viewer.window.dock_widgets) == 1
    user.open_widget()
    user.wait()
    assert user.candidates


def test_a_changed_or_missing_image_is_reported(user, saved):
    image = saved.parent / "raw" / "cells.tif"
    tifffile.imwrite(image, cells(seed=1)[0])
    drop(user, saved)
    assert "raw/cells.tif has changed" in user.hint
    image.unlink()
    drop(user, saved)
    assert "raw/cells.tif is missing" in user.hint
    np.testing.assert_array_equal(user.viewer.layers["scribbles"].data, cells()[1])


def test_an_image_from_napari_is_referred_to_and_one_from_no_file_is_kept(user, tmp_path):
    pixels, scribbles, _ = cells()
    tifffile.imwrite(tmp_path / "cells.tif", pixels)
    (image,) = user.viewer.open(tmp_path / "cells.tif")
    user.viewer.add_labels(scribbles, name="scribbles")
    path = save(user, tmp_path / "work.divmbest")
    assert read_project(path).header.images[0].path == "cells.tif"
    image.data = pixels // 2
    drop(user, save(user, path))
    np.testing.assert_array_equal(user.viewer.layers["cells"].data, pixels // 2)


def test_nothing_overwrites_the_image_and_a_failed_save_keeps_the_last(user, saved, monkeypatch):
    image = saved.parent / "raw" / "cells.tif"
    contents = image.read_bytes(), saved.read_bytes()
    user.segment()
    user.accept("as classes")
    with user.saving_to(image):
        user.press("Export labels…")
    assert "would change the input" in user.hint

    def fail(file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez_compressed", fail)
    save(user, saved)
    assert "No space left" in user.hint
    assert (image.read_bytes(), saved.read_bytes()) == contents


def test_damaged_projects_are_refused_by_name(saved):
    whole, damaged = saved.read_bytes(), saved.with_name("damaged.divmbest")
    arrays = dict(np.load(saved))
    header = json.loads(arrays["header"].tobytes())

    def refused(cause, fields=(), **changes):
        text = json.dumps(header | dict(fields)).encode()
        with damaged.open("wb") as file:
            np.savez(file, **arrays | {"header": np.frombuffer(text, np.uint8)} | changes)
        with pytest.raises(ValueError, match=f"damaged.divmbest.*{cause}"):
            project_layers(damaged)

    refused("version 2", {"version": 2})
    refused("classes", {"classes": 3})
    refused("classes", {"background": 9})
    refused("region", {"box": [[0, 500], [0, 5]]})
    refused("nonsense", {"settings": {"nonsense": 1}})
    refused("pickle", edits=np.array([None], object))
    refused("images", image_0=np.zeros((84, 100), complex))
    refused("edits", edits=np.array([[10**9], [1]]))
    refused("scribbles", scribbles=np.zeros((3, 3), int))
    for size in range(0, len(whole), 97):
        damaged.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="damaged or not a project"):
            read_project(damaged)
