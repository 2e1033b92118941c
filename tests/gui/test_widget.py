"""The job from painting to accepting, through a real viewer."""

import csv
from dataclasses import asdict, fields

import numpy as np
import pytest
import tifffile
from gui.scenes import BRIGHT, DIM, RADIUS, cells, overlap
from gui.user import LEFT, pause
from qtpy.QtCore import QPoint
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QSlider

from napari_divmbest import Settings, segment


def fresh(user):
    image, scribbles = (user.viewer.layers[name].data for name in ("cells", "scribbles"))
    previous = user.project.previous and user.project.previous.array
    return segment(image, scribbles, previous=previous, **asdict(user.project.settings)).labels


def disputed_spot(user):
    """A pixel well inside a disputed region, and a mask of everything else that is disputed."""
    from scipy import ndimage

    disputed = (user.labels != user.labels[0]).any(axis=0)
    spot = np.unravel_index(ndimage.distance_transform_edt(disputed).argmax(), disputed.shape)
    regions, _ = ndimage.label(disputed)
    return spot, regions == regions[spot]


def test_from_painting_to_cycling(user):
    assert "Drag an image" in user.hint
    image, _, truth = cells()
    user.viewer.add_image(image, name="cells")
    user.press("Segment")
    assert "draw a stroke" in user.hint
    user.paint(2, (20, 15), (20, 20), (20, 25))
    assert '"background"' in user.hint
    assert not user.candidates
    user.paint(1, (40, 8), (40, 30), (40, 60))

    scribbles = user.viewer.layers["scribbles"]
    assert (scribbles.data[20, 20], scribbles.data[40, 45]) == (2, 1)
    assert [row.count.text() for row in user.widget.classes.rows.values()] == ["1 stroke"] * 2
    np.testing.assert_array_equal(user.labels, fresh(user))
    assert max(overlap(labels == 2, np.isin(truth, (1, 2, 3))) for labels in user.labels) > 0.6
    layers = user.candidates
    assert len(layers) > 1
    for layer in layers:
        np.testing.assert_array_equal(layer.get_color(2), scribbles.get_color(2))
        assert layer.get_color(1)[3] == 0

    assert user.shown is layers[0]
    user.press("Next")
    assert user.shown is layers[1]
    user.type_key(",")
    user.press("Previous")
    assert user.shown is layers[-1]
    user.type_key(".")
    assert user.shown is layers[0]
    gallery = user.widget.candidates.gallery
    QTest.mouseClick(gallery, LEFT, pos=gallery.cells()[1].center())
    assert user.shown is layers[1]
    assert user.viewer.layers.selection.active is scribbles
    assert scribbles.mode == "paint"


def test_strokes_erasing_and_undo_update_the_same_layers(solved):
    before, layers = solved.labels, set(solved.viewer.layers)
    solved.paint(1, (20, 56), (20, 64))
    assert (solved.labels[:, 20, 60] == 1).all()
    np.testing.assert_array_equal(solved.labels, fresh(solved))
    solved.undo()
    np.testing.assert_array_equal(solved.labels, before)

    scribbles = solved.viewer.layers["scribbles"]
    solved.paint(2, (64, 62), (64, 70), wait=False)
    scribbles.mode, scribbles.brush_size = "erase", 20
    solved.drag((64, 60), (64, 72))
    np.testing.assert_array_equal(solved.labels, before)

    scribbles.visible = False
    solved.wait()
    scribbles.undo()
    pause(400)
    solved.wait()
    assert (solved.labels[:, 64, 66] == 2).all()
    assert set(solved.viewer.layers) == layers


def test_a_preview_comes_before_the_ranked_set(solved):
    states = []
    note = solved.project.changed.connect(
        lambda: states.append(solved.project.work.candidates.rough)
    )
    solved.paint(1, (20, 56), (20, 64))
    solved.project.changed.disconnect(note)
    assert 0 in states
    assert states[-1] is None


def test_without_live_nothing_changes_until_segment(solved):
    solved.widget.settings.live.click()
    before = solved.labels
    solved.paint(1, (20, 56), (20, 64))
    np.testing.assert_array_equal(solved.labels, before)
    assert "out of date" in solved.hint
    solved.segment()
    np.testing.assert_array_equal(solved.labels, fresh(solved))


def test_classes_can_be_added_renamed_cleared_and_removed(solved):
    solved.press("Add class")
    solved.drag((64, 62), (64, 70))
    row = solved.widget.classes.rows[3]
    row.name.selectAll()
    QTest.keyClicks(row.name, "<b>dim, faint.\r")
    assert solved.project.classes.known[3].name == "<b>dim, faint."
    assert solved.shown.data[DIM[0]] == 3

    solved.use_menu(row.more, "Use as the background")
    assert solved.shown.get_color(3)[3] == 0
    assert solved.shown.get_color(1)[3] == 1
    solved.use_menu(row.more, "Clear its strokes")
    assert row.count.text() == "no strokes"
    assert 3 not in solved.labels
    solved.use_menu(row.more, "Remove the class")
    assert list(solved.widget.classes.rows) == [1, 2]
    solved.press("Clear strokes")
    assert not solved.candidates


def test_a_mask_is_a_starting_point(user):
    image, _, truth = cells()
    user.viewer.add_image(image)
    user.viewer.add_labels(truth, name="mask")
    user.use_menu(user.button("Import"), "mask, as one class")
    assert overlap(user.shown.data == 2, truth > 0) > 0.8
    np.testing.assert_array_equal(user.viewer.layers["mask"].data, cells()[2])


def test_every_setting_has_a_control_with_a_tooltip(solved):
    controls = solved.widget.settings.controls
    assert set(controls) == {field.name for field in fields(Settings)} - {"objects", "border"}
    assert all(control.tooltip for control in controls.values())
    controls["m"].value = 2
    controls["smoothness"].value *= 2
    solved.wait()
    assert solved.project.settings.m == 2
    np.testing.assert_array_equal(solved.labels, fresh(solved))
    assert len(solved.viewer.layers) == 4


def test_every_method_measure_and_reading_solves(solved):
    controls = solved.widget.settings.controls
    names = ("measure", "method", "reading")
    choices = [(name, choice) for name in names for choice in controls[name].choices]
    for name, choice in [*choices, ("k", 2), ("thin", True)]:
        controls[name].value = choice
        solved.wait()
        assert getattr(solved.project.settings, name) == choice
        assert not solved.widget.solver.is_stale, solved.hint


def test_the_diversity_slider_follows_the_mouse_and_solves_on_release(solved, solves):
    slider = solved.widget.settings.controls["diversity"].native.findChild(QSlider)
    solved.widget.settings.controls["reading"].value = "similar"
    solved.wait()
    solves.clear()
    before = solved.labels
    slider.setSliderDown(True)
    slider.setValue(slider.maximum() // 8)  # At 1, "more" already holds every disc.
    solved.wait()
    assert not solves
    assert (solved.labels != before).any()
    slider.setSliderDown(False)
    solved.wait()
    assert len(solves) == 1
    assert solved.project.settings.diversity < Settings().diversity
    np.testing.assert_array_equal(solved.labels, fresh(solved))


def test_ways_to_compare(solved):
    solved.press("Outline")
    assert all(layer.contour for layer in solved.candidates)
    solved.press("Disagreement")
    disputed = (solved.labels != solved.labels[0]).any(axis=0)
    np.testing.assert_array_equal(solved.viewer.layers["disagreement"].data > 0, disputed)
    solved.press("Where next?")
    (ring,) = solved.viewer.layers["next stroke"].data.astype(int)
    assert disputed[tuple(ring)]

    solved.press("Side by side")
    large = solved.widget.candidates.large
    assert large.size() == solved.canvas.size()
    assert len(large.cells()) == len(solved.candidates)
    picture = large.grab().toImage()
    for cell in large.cells():  # the noise of the image shows under each candidate
        spots = [cell.center() + QPoint(offset, 0) for offset in range(-40, 40)]
        assert len({picture.pixel(spot) for spot in spots}) > 8
    QTest.mouseClick(large, LEFT, pos=large.cells()[1].center())
    QTest.mouseDClick(large, LEFT, pos=large.cells()[1].center())
    assert solved.shown is solved.candidates[1]
    assert solved.widget.candidates.large is None


def test_mixing_changes_one_region_and_survives_a_solve(solved):
    before, strokes = solved.labels, solved.viewer.layers["scribbles"].data.copy()
    spot, region = disputed_spot(solved)
    solved.press(solved.widget.classes.rows[2].paint)
    solved.press("Mix")
    solved.drag(spot)
    mixed = solved.shown.data.copy()
    np.testing.assert_array_equal(solved.viewer.layers["scribbles"].data, strokes)
    np.testing.assert_array_equal(mixed[~region], before[0][~region])
    assert (mixed != before[0]).any()
    assert any((mixed == other)[region].all() for other in before[1:])

    solved.paint(1, (80, 4), (80, 12))
    assert not solved.button("Mix").isChecked()
    kept = region & (solved.viewer.layers["scribbles"].data == 0)
    np.testing.assert_array_equal(solved.shown.data[kept], mixed[kept])
    solved.press("Unmix")
    np.testing.assert_array_equal(solved.labels, fresh(solved))


def test_an_edit_by_hand_is_kept_until_undone_or_scribbled_over(solved):
    before, layer = solved.labels, solved.shown
    solved.viewer.layers.selection.active = layer
    layer.mode, layer.brush_size = "paint", 3
    solved.drag((78, 6), (78, 14))
    solved.undo()
    np.testing.assert_array_equal(solved.labels, before)
    solved.drag((78, 6), (78, 30))
    solved.paint(1, (76, 28), (82, 28))
    assert (solved.labels[:, 78, 10] == 2).all()
    assert (solved.labels[:, 78, 28] == 1).all()
    solved.accept("as classes")
    assert solved.viewer.layers["accepted classes"].data[78, 10] == 2


def test_accepting_classes_is_one_undoable_step(solved):
    solved.press("Next")
    wanted = np.where(solved.shown.data == 2, 2, 0)
    solved.accept("as classes")
    result = solved.viewer.layers["accepted classes"]
    np.testing.assert_array_equal(result.data, wanted)
    result.undo()
    solved.wait()
    assert not result.data.any()
    assert not solved.button("Undo").isEnabled()


def test_the_next_object_clears_the_strokes_and_leaves_earlier_ones(solved):
    scribbles = solved.viewer.layers["scribbles"]
    strokes, first = scribbles.data.copy(), solved.shown.data == 2
    solved.accept("as the next object")
    objects = solved.viewer.layers["accepted objects"]
    np.testing.assert_array_equal(objects.data, first)
    assert not scribbles.data.any()
    assert not solved.candidates
    solved.viewer.layers.selection.active = scribbles
    solved.undo()
    assert not objects.data.any()
    np.testing.assert_array_equal(scribbles.data, strokes)

    solved.accept("as the next object")
    objects.data[0, 0] = 255
    solved.paint(1, (20, 15), (20, 25))
    solved.paint(2, (40, 8), (40, 60))
    solved.accept("as the next object")
    assert (objects.data[first] == 1).all()
    assert objects.data[40, 30] == 256
    solved.press("Undo")
    assert objects.data.max() == 255
    assert scribbles.data[40, 30] == 2


def test_instances_their_table_and_their_export(user, tmp_path):
    image, _, truth = cells()
    bright = np.isin(truth, (1, 2, 3))
    bright |= np.roll(truth == 2, 15, axis=1)
    placement = {"scale": (0.5, 0.5), "units": ("um", "um")}
    user.viewer.add_image(image, name="=cells", **placement)
    user.viewer.add_labels(1 + bright.astype(np.uint8), name="scribbles", **placement)
    user.segment()
    for _ in range(2):  # the second replaces the first
        user.accept("as separate instances")
    objects = user.viewer.layers["accepted objects"].data
    assert np.unique(objects).tolist() == [0, 1, 2, 3, 4]

    user.unfold("Results")
    assert user.widget.results.model.rowCount() == 4
    with user.saving_to(tmp_path / "table.csv"):
        user.press("Export table…")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[objects[BRIGHT[2]] - 1]
    assert row["class"] == "object"
    assert float(row["area (µm²)"]) == pytest.approx(np.pi * (RADIUS / 2) ** 2, rel=0.03)
    assert (float(row["y (µm)"]), float(row["x (µm)"])) == (30, 12)
    assert float(row["mean =cells"]) == pytest.approx(image[truth == 3].mean())

    with user.saving_to(tmp_path / "labels.tif"):
        user.press("Export labels…")
    with tifffile.TiffFile(tmp_path / "labels.tif") as file:
        np.testing.assert_array_equal(file.asarray(), objects)
        assert file.pages[0].get_resolution()[0] == pytest.approx(2)
        assert file.imagej_metadata["unit"] in ("um", "micron")


@pytest.mark.parametrize("name", ["micrograph", "photo"])
def test_samples_come_with_scribbles(user, name):
    user.press("Restore defaults")
    user.viewer.open_sample("napari-divmbest", name)
    user.segment()
    assert len(user.candidates) == 5
    assert user.editor.images.channels == (user.viewer.layers[name],)
