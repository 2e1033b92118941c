"""Counting objects, in a real window."""

import csv

import numpy as np
import pytest
import tifffile
from gui.user import LEFT
from objects.shapes import discs, matched, nuclei, photograph
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from skimage.measure import regionprops_table

from napari_divmbest import Model
from napari_divmbest.io import read_image
from napari_divmbest.objects.numbering import in_order, ious

IMAGE, SCRIBBLES, TRUTH = nuclei()
ACROSS = (10, 87), (25, 87), (40, 87)  # the middle of the top right nucleus


def count(user, image=IMAGE, scribbles=SCRIBBLES, **placement):
    user.viewer.add_image(image, name="nuclei", **placement)
    user.viewer.add_labels(scribbles.copy(), name="scribbles", **placement)
    user.choose_job("Count objects")
    user.press("Count")
    return user.widget.objects


def use(user, tool, *points):
    if not user.button(tool).isChecked():
        user.press(tool)
    user.drag(*points)


def type_limit(user, side, text):
    box = user.widget.filters.boxes[side]
    box.selectAll()
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    user.wait()


def exported(user, folder):
    with user.saving_to(folder / "table.csv"):
        user.press("Export table…")
    with user.saving_to(folder / "objects.tif"):
        user.press("Export labels…")
    with (folder / "table.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file)), tifffile.imread(folder / "objects.tif")


def is_same(one, other):
    """But for the numbers."""
    return np.array_equal(in_order(one)[0], in_order(other)[0])


def test_each_tool_is_local_undoable_and_outlasts_a_solve_and_a_reopening(user, tmp_path):
    panel = count(user)
    first = user.shown.data.copy()
    assert matched(first, TRUTH) == (12, 12)
    for other in user.candidates[1:]:
        ours, theirs, overlap = ious(first, other.data)
        assert np.array_equal(ours[overlap > 0.5], theirs[overlap > 0.5])
    assert panel.count.text() == "12 objects"

    use(user, "Split", *ACROSS)
    assert user.shown.data[25, 82] != user.shown.data[25, 92]
    use(user, "Join", (95, 30), (95, 40), (95, 49))
    assert user.shown.data[95, 30] == user.shown.data[95, 49]
    use(user, "Delete", (60, 87))
    use(user, "Delete", (60, 30))
    use(user, "Add", (60, 30))
    assert panel.count.text() == "11 objects"
    edited = user.shown.data.copy()
    others = np.isin(first, first[[25, 25, 25, 60, 60, 95, 95], [30, 49, 68, 49, 68, 68, 87]])
    np.testing.assert_array_equal(edited[others], first[others])

    user.type_key(Qt.Key.Key_Period)
    assert user.shown is user.candidates[1]
    assert (user.shown.data[60, 87], user.shown.data[60, 30]) == (0, edited[60, 30])
    use(user, "Take", (60, 87))
    assert user.candidates[0].data[60, 87]
    user.type_key(Qt.Key.Key_Comma)
    assert user.widget.editing.buttons["take"].isChecked()
    for _ in range(6):
        user.undo()
    np.testing.assert_array_equal(user.shown.data, first)
    for _ in range(5):
        user.press("Redo")
    np.testing.assert_array_equal(user.shown.data, edited)

    user.paint(1, (114, 10), (114, 100))
    centres = np.s_[25::35, 30:90:19]
    np.testing.assert_array_equal(user.shown.data[centres], edited[centres])
    user.shown.paint((114, 120), 200)  # napari's own brush
    user.wait()
    assert panel.count.text() == "12 objects"
    edited = user.shown.data.copy()

    user.viewer.add_image(IMAGE[::-1], name="second")
    user.wait()
    assert (panel.count.text(), panel.view.sheet.rowCount()) == ("", 0)
    user.choose(user.widget.opening.image, "nuclei")
    with user.saving_to(tmp_path / "work.divmbest"):
        user.press("Save project…")
    user.viewer.layers.clear()
    user.viewer.open(tmp_path / "work.divmbest", plugin="napari-divmbest")
    user.wait()
    np.testing.assert_array_equal(user.shown.data, edited)
    assert user.widget.applier.need_model().splitter
    user.press("Undo edit")
    assert not user.shown.data[114, 120]

    user.choose_job("Cut out a region")
    assert np.unique(user.shown.data).tolist() == [1, 2]
    user.choose_job("Count objects")
    np.testing.assert_array_equal(user.shown.data[centres] > 0, edited[centres] > 0)


def test_filters_and_edits_are_in_all_that_is_exported_or_applied(user, tmp_path):
    panel = count(user, scale=(500, 500), units=("nm", "nm"))
    use(user, "Split", *np.multiply(ACROSS, 500))
    use(user, "Delete", (60 * 500, 30 * 500))
    histogram = user.widget.filters.histogram
    QTest.mousePress(histogram, LEFT, pos=QPoint(histogram.width() // 3, 10))
    QTest.mouseMove(histogram, QPoint(2 * histogram.width() // 3, 10))
    assert panel.count.text() == "10 objects of 12"
    assert not user.project.filters
    QTest.mouseRelease(histogram, LEFT)
    type_limit(user, 0, "6,5")
    assert "no comma" in user.hint
    type_limit(user, 0, "6.5e7")
    shown = user.shown.data.copy()
    assert matched(shown, TRUTH) == (10, 10)
    assert user.widget.candidates.gallery.spread.tiles[0].detail == "10 objects"

    rows, labels = exported(user, tmp_path)
    np.testing.assert_array_equal(labels, shown)
    names = "label", "area", "centroid", "intensity_mean"
    wanted = regionprops_table(labels, IMAGE, names, spacing=(500, 500)).values()
    headings = "label", "area (nm²)", "y (nm)", "x (nm)", "mean nuclei"
    found = [[float(row[name]) for row in rows] for name in headings]
    np.testing.assert_allclose(found, list(wanted), rtol=1e-5)

    with user.saving_to(tmp_path / "model.npz"):
        user.press("Save model…")
    model = Model.load(tmp_path / "model.npz")
    assert [(one.column, one.low) for one in model.filters] == [("size", pytest.approx(65))]
    with user.saving_to(tmp_path / "whole.ome.zarr"):
        user.press("Whole image…")
    assert is_same(np.asarray(read_image(tmp_path / "whole.ome.zarr").pixels), shown)

    user.press("Accept all")
    accepted = user.viewer.layers["accepted objects"]
    np.testing.assert_array_equal(accepted.data, shown)
    user.press("Clear filters")
    assert (user.shown.data[25, 82] > 0, accepted.visible) == (True, False)
    user.press("Undo")
    assert not accepted.data.any()


def test_rows_and_objects_lead_to_each_other_and_unticked_channels_are_measured(user):
    user.viewer.add_image(np.stack([IMAGE, TRUTH]), channel_axis=0, name=["dapi", "gfp"])
    user.viewer.add_labels(SCRIBBLES.copy(), name="scribbles")
    user.wait()
    user.editor.attempt(lambda: user.editor.images.choose_channels([user.viewer.layers["dapi"]]))
    user.choose_job("Count objects")
    user.press("Count")
    panel = user.widget.objects
    view, header = panel.view, panel.view.sheet.table.header
    view.sortByColumn(header.index("mean gfp"), Qt.SortOrder.DescendingOrder)
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.sheet.index(0, 0)).center())
    np.testing.assert_allclose(user.viewer.layers["chosen object"].data, [(95, 87)], atol=1.5)
    use(user, "Inspect", (25, 30))
    assert [index.row() for index in view.selectionModel().selectedRows()] == [11]

    user.choose(user.widget.filters.choice, "mean gfp")
    type_limit(user, 1, "4.5")
    assert panel.count.text() == "4 objects of 12"
    user.press("Save model…")
    assert 'cannot filter by "mean gfp"' in user.hint


def test_the_sample_s_most_doubtful_object_is_visited_first(user):
    user.choose_job("Count objects")
    user.press("Try a sample")
    user.press("Count")
    panel = user.widget.objects
    type_limit(user, 0, "300")
    assert panel.view.sheet.rowCount() == pytest.approx(70, abs=2)
    user.press("Next doubt")
    table = panel.view.sheet.table.columns
    (centre,) = user.viewer.layers["chosen object"].data.round().astype(int)
    assert user.shown.data[*centre] == table["label"][table["agreement"].argmin()]


def test_nuclei_know_their_cells_and_a_background_need_not_be_the_first_class(user):
    centres = [(30, 30), (30, 80)]
    cells, cores = discs((60, 110), centres, 22), discs((60, 110), centres, 8)
    scribbles = np.zeros(cells.shape, np.uint8)
    scribbles[2:4, 5:100], scribbles[42:45, 22:38], scribbles[29:32, 26:35] = 1, 2, 3
    panel = count(user, photograph(cells) + photograph(cores, 1), scribbles)
    table, shown = panel.view.sheet.table.columns, user.shown.data
    inside = dict(zip(table["label"], table["inside"], strict=True))
    assert (inside[shown[30, 80]], inside[shown[45, 80]]) == (shown[45, 80], 0)

    user.project.remove_class(3)
    user.project.set_classes(user.project.classes.with_background(2))
    user.press("Count")
    assert (user.shown.data[2, 50] > 0, user.shown.data[43, 30]) == (True, 0)


def test_tracks_keep_their_numbers_through_a_division_and_an_edit(user, tmp_path):
    callbacks = len(user.viewer.mouse_drag_callbacks)
    moving = [[(20, 20 + 3 * time)] for time in range(4)]
    frames = [discs((70, 80), [*one, (50, 40)], 10) for one in moving]
    for time in 2, 3:
        daughters = discs((70, 80), [(50, 30), (50, 50)], 7)
        frames[time] = np.where(daughters, daughters + 2, frames[time] == 1)
    scribbles = np.zeros((4, 70, 80), np.uint8)
    scribbles[0, 35, 5:75] = 1
    scribbles[0, 19:22, 16:25] = scribbles[0, 49:52, 36:45] = 2
    film = np.array([photograph(frame, time) for time, frame in enumerate(frames)])
    panel = count(user, film, scribbles, axis_labels=("t", "y", "x"))
    first = user.shown.data.copy()
    assert matched(first, np.array(frames)) == (4, 4)
    mother, left, right = first[0, 50, 40], first[3, 50, 30], first[3, 50, 50]
    assert user.viewer.layers["tracks"].graph == {left: [mother], right: [mother]}

    user.viewer.dims.set_point(0, 1)
    use(user, "Delete", (20, 23))
    assert panel.count.text() == "4 tracks, 1 here"
    use(user, "Add", (20, 23))
    assert user.shown.data[1, 20, 23] == first[0, 20, 20]
    assert len(user.viewer.layers["tracks"].data) == 10
    rows, _ = exported(user, tmp_path)
    parents = {int(row["track"]): int(row["parent"]) for row in rows}
    assert parents == {first[0, 20, 20]: 0, mother: 0, left: mother, right: mother}

    user.press("Accept all")
    user.unfold("Results")
    table = user.widget.results.model.table.columns
    assert dict(zip(table["track"], table["parent"], strict=True)) == parents
    user.close_widget()
    assert "tracks" not in user.viewer.layers
    assert len(user.viewer.mouse_drag_callbacks) == callbacks
    user.open_widget()


def test_edits_outlast_a_change_of_region_and_space_pans_with_a_tool_in_hand(user, tmp_path):
    panel = count(user)
    use(user, "Delete", (95, 30))
    use(user, "Delete", (60, 49))
    centre = user.viewer.scene.camera.center
    QTest.keyPress(user.canvas, Qt.Key.Key_Space)
    user.drag((25, 30), (30, 45), (35, 60))
    QTest.keyRelease(user.canvas, Qt.Key.Key_Space)
    user.wait()
    assert user.viewer.scene.camera.center != centre
    assert (panel.count.text(), user.widget.editing.buttons["delete"].isChecked()) == (
        "10 objects",
        True,
    )

    user.project.set_region(np.s_[8:78, 12:125])
    user.press("Count")
    use(user, "Split", *ACROSS)
    rows, labels = exported(user, tmp_path)
    assert len(rows) == 8
    assert all(labels[round(float(row["y (px)"])), round(float(row["x (px)"]))] for row in rows)
    user.project.set_region(None)
    user.press("Count")
    assert panel.count.text() == "11 objects"
    user.press("New")
    assert user.viewer.layers["earlier objects"].data[25, 92]
