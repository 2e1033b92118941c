import json
import shutil
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
from gui.scenes import cells
from gui.user import pause
from imageio.v3 import imwrite
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication

from napari_divmbest.io.project.storage import read_project
from napari_divmbest.segmentation.series import SeriesSegmenter

RELEASED = Path(__file__).parents[1] / "released"


def save(user, path):
    with user.saving_to(path):
        user.press("Save project…")
    return path


def drop(user, path):
    """Drag a file into an emptied window."""
    user.viewer.layers.clear()
    user.wait()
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
    work, project = user.project.work, user.project
    origins = [result.objects for result in work.results]
    return layers, project.classes, project.settings, work.mixes, work.edits, origins


@pytest.fixture
def saved(user, tmp_path):
    pixels, scribbles, _ = cells()
    (tmp_path / "old" / "raw").mkdir(parents=True)
    path = tmp_path / "old" / "raw" / "cells.tif"
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    user.open(path)
    user.viewer.add_labels(scribbles, name="scribbles", scale=(0.5, 0.5), units=("um", "um"))
    user.widget.settings.controls["m"].value = 1
    return save(user, tmp_path / "old" / "work.divmbest")


def test_save_change_everything_save_over_move_and_reload(user, saved, tmp_path):
    user.segment()
    user.accept("as separate instances")
    user.accept("as classes")
    user.paint(2, (32, 31), (32, 35))
    user.widget.settings.controls["m"].value = 3
    user.project.set_classes(user.project.classes.changed(2, name="=nuclé", colour="#123456"))
    user.press("Add class")
    user.press("Next")
    user.shown.paint((78, 10), 2)
    disputed = np.argwhere((user.labels != user.labels[0]).any(axis=0))
    user.widget.comparison.mix_at(tuple(disputed[0] / 2))
    save(user, saved)
    before = state(user)

    shutil.move(tmp_path / "old", tmp_path / "new")
    drop(user, tmp_path / "new" / "work.divmbest")
    assert state(user) == before
    user.press("Next")
    assert user.shown is user.candidates[2]
    pixels = read_project(tmp_path / "new" / "work.divmbest").images[0].pictures[0].pixels
    assert (pixels.files, pixels.copy) == ((tmp_path / "new" / "raw" / "cells.tif",), ())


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
    assert "cells.tif has changed" in user.hint
    image.unlink()
    drop(user, saved)
    assert "raw/cells.tif is missing" in user.hint
    np.testing.assert_array_equal(user.viewer.layers["scribbles"].data, cells()[1])
    tifffile.imwrite(moved := saved.with_name("moved.tif"), cells()[0])
    user.open(moved)
    assert (len(user.project.images), user.editor.images.problem) == (1, None)
    user.segment()


def test_an_image_from_napari_is_referred_to_and_one_from_no_file_is_kept(user, tmp_path):
    pixels, scribbles, _ = cells()
    tifffile.imwrite(tmp_path / "cells.tif", pixels)
    (image,) = user.viewer.open(tmp_path / "cells.tif")
    user.viewer.add_labels(scribbles, name="scribbles")
    path = save(user, tmp_path / "work.divmbest")
    assert not read_project(path).images[0].pictures[0].pixels.copy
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

    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("zipfile.ZipFile.writestr", fail)
    save(user, saved)
    assert "No space left" in user.hint
    assert (image.read_bytes(), saved.read_bytes()) == contents


@pytest.mark.parametrize("way", ["stack", "npy", "tiff", "raw", "lazy", "rgba", "split", "pyramid"])
def test_every_way_of_opening_an_image_reopens_after_a_move(user, tmp_path, way):
    (folder := tmp_path / "old").mkdir()
    volume, viewer = np.stack([cells(seed)[0] for seed in range(3)]), user.viewer
    tifffile.imwrite(whole := folder / "whole.tif", volume, photometric="minisblack")
    np.save(folder / "whole.npy", volume)
    if way == "stack":
        files = [folder / f"{name}.tif" for name in "cab"]
        for file, plane in zip(files, volume, strict=True):
            tifffile.imwrite(file, plane)
        viewer.open(files, stack=True, plugin="napari")
    elif way == "rgba":
        imwrite(folder / "photo.png", np.dstack([*volume, np.full_like(volume[0], 255)]))
        viewer.open(folder / "photo.png", plugin="napari")
    elif way == "split":
        viewer.open(whole, plugin="napari", channel_axis=0)
    else:
        ways = {
            "npy": lambda: np.load(folder / "whole.npy", mmap_mode="r"),
            "tiff": lambda: tifffile.memmap(whole, mode="r"),
            "raw": lambda: np.memmap(whole, np.uint8, "r", shape=(50, 60)),
            "lazy": lambda: da.from_array(volume) + 1,
            "pyramid": lambda: [volume[0], volume[0, ::2, ::2]],
        }
        viewer.add_image(ways[way]())
    user.paint(2, (20, 15), (20, 25))
    before = [np.array(layer.data[0]) for layer in viewer.layers], np.array(viewer.layers[0].data)
    save(user, folder / "work.divmbest")
    drop(user, folder.rename(tmp_path / "new") / "work.divmbest")
    assert "Now click Paint" in user.hint
    assert "changed" not in user.hint
    np.testing.assert_equal([np.array(layer.data[0]) for layer in viewer.layers], before[0])
    np.testing.assert_array_equal(viewer.layers[0].data, before[1])
    is_copied = any(one.pixels.copy for one in user.project.work.pictures)
    assert is_copied == (way in ("raw", "lazy", "pyramid"))


def test_the_labels_on_show_come_back_whatever_a_solve_would_give(solved, tmp_path, monkeypatch):
    solved.press("Next")
    solved.shown.paint((78, 10), 2)
    path, before = save(solved, tmp_path / "work.divmbest"), solved.labels
    real = SeriesSegmenter.segment

    def otherwise(*arguments, **options):
        result = real(*arguments, **options)
        return replace(result, labels=3 - result.labels)

    monkeypatch.setattr(SeriesSegmenter, "segment", otherwise)
    drop(solved, path)
    np.testing.assert_array_equal(solved.labels, before)
    solved.accept("as classes")
    np.testing.assert_array_equal(
        solved.viewer.layers["accepted classes"].data == 2, before[1] == 2
    )


def test_a_photo_that_napari_did_not_turn_comes_back_under_its_strokes(user, tmp_path):
    from PIL import Image

    (exif := Image.Exif())[274] = 3
    Image.fromarray(np.dstack([cells()[0]] * 3)).save(tmp_path / "photo.jpg", exif=exif)
    (layer,) = user.viewer.open(tmp_path / "photo.jpg")
    user.paint(2, (20, 15), (20, 25))
    drop(user, save(user, tmp_path / "work.divmbest"))
    np.testing.assert_array_equal(user.viewer.layers[0].data, layer.data)


def test_a_released_project_opens_whole(user):
    drop(user, RELEASED / "project-1.divmbest")
    expected, layers = np.load(RELEASED / "expected.npz"), user.viewer.layers
    for name in ("scribbles", "accepted classes", "accepted objects"):
        np.testing.assert_array_equal(layers[name].data, expected[name])
        assert list(layers[name].scale) == [0.5, 0.5]
    np.testing.assert_array_equal(layers[0].data, tifffile.imread(RELEASED / "image.ome.tif"))
    assert len(user.candidates) == 5
    user.unfold("Results")
    assert [row[:2] for row in user.widget.results.model.table.rows] == [
        [n, "object"] for n in (1, 2, 3)
    ]


def test_a_project_that_names_a_script_does_not_run_it(user, tmp_path):
    (tmp_path / "notes.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    arrays = dict(np.load(RELEASED / "project-1.divmbest"))
    header = json.loads(arrays["header"].tobytes())
    header["images"][0] |= {"path": "notes.py", "reader": "napari"}
    with (tmp_path / "work.divmbest").open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    drop(user, tmp_path / "work.divmbest")
    assert not (tmp_path / "ran").exists()
    assert "notes.py is not an image" in user.hint
    assert user.viewer.layers["scribbles"].data.any()
