"""Work is not lost, and what is written is what was meant."""

import shutil

import numpy as np
import pytest
import tifffile
from ball_scenes import divmbest
from gui.scenes import block, cells
from gui.test_project import drop, save
from gui.user import pause

from napari_divmbest.gui import painting


def scribble(user, scribbles):
    user.widget.settings.controls["m"].value = 1
    user.project.change_settings(reading="similar")
    user.viewer.add_labels(scribbles, name="scribbles")
    user.segment()


def open_in_folder(user, tmp_path, pixels, axes):
    (tmp_path / "day").mkdir()
    tifffile.imwrite(tmp_path / "day" / "x.tif", pixels, imagej=True, metadata={"axes": axes})
    user.open(tmp_path / "day" / "x.tif")


def batch(user, tmp_path):
    """The labels that the model gives to a copy of x.tif, which has no strokes."""
    shutil.copy(tmp_path / "day" / "x.tif", tmp_path / "day" / "y.tif")
    shown = user.project.shown
    user.run_folder(tmp_path / "day")
    user.project.show(shown)
    user.choose_job("Cut out a region")
    return tifffile.imread(tmp_path / "day results" / "y_labels.tif")


def test_a_project_keeps_labels_accepted_at_another_level(user, tmp_path):
    pixels, scribbles, _ = cells()
    user.widget.settings.controls["m"].value = 1
    user.viewer.add_image([pixels.repeat(2, 0).repeat(2, 1), pixels], multiscale=True)
    user.wait()
    painting.set_region(user.editor, 1)
    user.editor.labels.scribbles.data = scribbles
    user.segment()
    user.accept("as separate instances")
    accepted = user.viewer.layers["accepted objects"]
    painting.set_region(user.editor, 0)
    drop(user, save(user, tmp_path / "work.divmbest"))
    reopened = user.viewer.layers["accepted objects"]
    assert reopened is not accepted
    np.testing.assert_array_equal(reopened.data, accepted.data)
    np.testing.assert_array_equal(reopened.scale, (2, 2))


@pytest.mark.parametrize("seed", [0, 1])
def test_accepted_labels_outlast_their_image_and_return_only_to_it(solved, tmp_path, seed):
    solved.accept("as classes")
    accepted = solved.viewer.layers["accepted classes"].data
    solved.viewer.layers.remove("cells")
    solved.wait()
    solved.viewer.add_image(cells(seed)[0], name="cells")
    drop(solved, save(solved, tmp_path / "work.divmbest"))
    assert ("accepted classes" in solved.viewer.layers) == (seed == 0)
    assert solved.widget.opening.image.count() == 1 + seed
    solved.widget.opening.image.setCurrentIndex(0)
    np.testing.assert_array_equal(solved.viewer.layers["accepted classes"].data, accepted)


def test_a_preview_or_an_outdated_candidate_cannot_be_accepted(solved, solves):
    solves.gate.clear()
    solved.editor.labels.scribbles.paint((60, 24), 2)
    while not solves:
        pause(5)
    pause(20)
    assert not solved.button("Accept").isEnabled()
    solves.gate.set()
    solved.wait()
    solved.widget.settings.live.click()
    assert solved.button("Accept").isEnabled()
    solved.editor.labels.scribbles.paint((20, 60), 1)
    solved.button("Accept").click()
    assert "accepted classes" not in solved.viewer.layers


def test_undoing_a_stroke_brings_back_the_edit_under_it(solved):
    solved.shown.paint((75, 45), 2)
    solved.wait()
    before, scribbles = solved.labels, solved.editor.labels.scribbles
    scribbles.paint((75, 45), 1)
    solved.wait()
    assert solved.shown.data[75, 45] == 1
    scribbles.undo()
    solved.wait()
    np.testing.assert_array_equal(solved.labels, before)
    scribbles.redo()
    solved.accept("as the next object")
    assert not solved.project.work.edits


def test_dragging_channels_changes_nothing_and_a_batch_takes_the_ticked_ones(user, tmp_path):
    pixels, scribbles, _ = cells()
    open_in_folder(user, tmp_path, np.stack([pixels * 0 + 5, pixels, ~cells(1)[0]]), "CYX")
    channels = tuple(user.viewer.layers)
    user.viewer.layers.move(2, 0)
    scribble(user, scribbles)
    assert user.editor.images.channels == channels
    assert np.mean((batch(user, tmp_path) == 2) == (user.shown.data == 2)) > 0.95
    user.editor.images.choose_channels(channels[1:2])
    user.editor.reread()
    user.segment()
    labels = batch(user, tmp_path)
    user.widget.job.save_model(tmp_path / "model.npz")
    flags = user.hint.removesuffix(".").partition("divmbest apply")[2].split()
    paths = tmp_path / "model.npz", tmp_path / "day", "-o", tmp_path / "out"
    assert divmbest("apply", *paths, *flags) == 0
    assert np.mean((labels == 2) == (user.shown.data == 2)) > 0.99
    assert np.array_equal(tifffile.imread(tmp_path / "out" / "x_labels.tif"), labels)


@pytest.mark.parametrize("ticked", [1, 2])
def test_a_batch_matches_channels_by_name(user, tmp_path, ticked):
    pixels, scribbles, _ = cells()
    (tmp_path / "day").mkdir()
    for name, step in (("first.tif", 1), ("day/x.tif", -1)):
        stated = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"][::step]}}
        channels = np.stack([pixels, ~cells(1)[0]][::step])
        tifffile.imwrite(tmp_path / name, channels, ome=True, metadata=stated)
    user.open(tmp_path / "first.tif")
    user.editor.images.choose_channels(user.viewer.layers[:ticked])
    scribble(user, scribbles)
    assert np.mean((batch(user, tmp_path) == 2) == (user.shown.data == 2)) > 0.95


def test_a_batch_takes_the_corrected_axes(user, tmp_path):
    pixels, scribbles, inside = block((3, 32, 32))
    open_in_folder(user, tmp_path, pixels, "ZYX")
    user.wait()
    painting.set_axes(user.editor, "TYX")
    scribble(user, scribbles)
    assert np.mean((batch(user, tmp_path) == 2) == inside) > 0.95


def test_a_dragged_file_keeps_its_pixel_size_and_its_whole_name(user, tmp_path):
    pixels, scribbles, _ = block((6, 32, 32))
    path, stated = tmp_path / "wt_0.5uM.tif", {"axes": "ZYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(5, 5), metadata=stated)
    drop(user, path)
    scribble(user, scribbles)
    assert user.editor.canvas.spacing == pytest.approx((2, 0.2, 0.2))
    assert user.editor.canvas.geometry.has_physical_size
    assert user.widget.results._suggest(".csv") == tmp_path / "wt_0.5uM.csv"


def test_a_scale_without_a_unit_is_not_in_pixels(solved):
    assert solved.editor.canvas.unit == "px"
    solved.accept("as classes")
    solved.viewer.layers["cells"].scale = (4.6, 4.6)
    solved.unfold("Results")
    assert "area (units²)" in solved.widget.results.model.table.header


def test_labels_are_not_exported_over_the_file_of_the_scribbles(user, tmp_path):
    pixels, scribbles, _ = cells()
    tifffile.imwrite(path := tmp_path / "scribbles.tif", scribbles)
    user.widget.settings.controls["m"].value = 1
    user.viewer.add_image(pixels)
    user.viewer.open(path, plugin="napari", layer_type="labels")
    user.segment()
    user.accept("as classes")
    user.unfold("Results")
    with user.saving_to(path):
        user.press("Export labels…")
    assert "would change the input" in user.hint
    assert np.array_equal(tifffile.imread(path), scribbles)
