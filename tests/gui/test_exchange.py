"""Labels go to other programs, and strokes come from them and from napari's own layers."""

import json
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import roifile
import tifffile
from gui.scenes import block, cells
from gui.test_project import drop
from PIL import Image
from qtpy.QtWidgets import QFileDialog

from napari_divmbest.gui.panels.parts import Panel
from napari_divmbest.io import LABEL_FORMATS, read_image
from napari_divmbest.io.drawings import read_drawing
from napari_divmbest.outputs import read_record


@contextmanager
def save_dialog(folder, ending, *, follows=True):
    """Choose a format in the real dialog. A system's own dialog never `follows` with the name."""

    def answer(dialog):
        chosen = f"{LABEL_FORMATS[ending]} (*{ending})"
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
        dialog.selectFile(str(folder / Path(dialog.selectedFiles()[0]).name))
        dialog.selectNameFilter(chosen)
        if follows:
            dialog.filterSelected.emit(chosen)
        return True

    with patch.object(QFileDialog, "exec", answer):
        yield


def export(user, folder, ending, follows=True):
    with save_dialog(folder, ending, follows=follows):
        user.press("Export labels…")
    assert user.hint.startswith("Wrote"), user.hint
    return folder / user.hint.removeprefix("Wrote ").removesuffix(".")


def import_as(user, source, name):
    user.wait()
    menu = user.button("Import").menu()
    menu.aboutToShow.emit()
    (classes,) = [action.menu() for action in menu.actions() if action.text() == source]
    next(action for action in classes.actions() if action.text() == name).trigger()
    user.wait()


def import_file(user, path):
    with patch.object(QFileDialog, "getOpenFileName", return_value=(str(path), "")):
        user.use_menu(user.button("Import"), "ImageJ ROIs or QuPath GeoJSON…")


def line(name, *points, **more):
    properties = {"classification": {"name": name, **more}}
    geometry = {"type": "LineString", "coordinates": points}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def test_every_format_holds_the_corrected_labels(solved, tmp_path):
    classes = solved.project.classes.changed(2, name="nucleus", colour="#ff8000")
    solved.project.set_classes(classes)
    solved.shown.paint((78, 10), 2)
    solved.accept("as classes")
    accepted = solved.viewer.layers["accepted classes"]
    accepted.paint((78, 90), 2)
    labels = accepted.data
    assert labels[78, 10] == labels[78, 90] == 2
    for ending in LABEL_FORMATS:
        path = export(solved, tmp_path, ending)
        assert path.name == f"cells_labels{ending}"
        if ending in (".zip", ".geojson"):
            drawing = read_drawing(path, read_image(tmp_path / "cells_labels.tif"))
            np.testing.assert_array_equal(drawing.marks.dense(labels.shape) > 0, labels > 0)
            assert [*drawing.legend.names.values()] == ["nucleus"]
            assert [*drawing.legend.colours.values()] == ["#ff8000"]
        elif ending == ".cutout.png":
            cut = np.array(Image.open(path))
            np.testing.assert_array_equal(cut, np.dstack([cells()[0], (labels > 0) * 255]))
        elif ending == ".png":
            np.testing.assert_array_equal(Image.open(path), labels)
        else:
            np.testing.assert_array_equal(read_image(path).pixels, labels, ending)
    assert read_record(tmp_path / "cells_labels.tif").kind == "curated"
    with tifffile.TiffFile(tmp_path / "cells_labels.tif") as file:
        assert (file.pages[0].colormap[:, 2] >> 8).tolist() == [255, 128, 0]


def test_before_an_accept_the_candidate_on_show_is_exported(solved, tmp_path):
    solved.shown.paint((78, 10), 2)
    written = tifffile.imread(export(solved, tmp_path, ".tif"))
    np.testing.assert_array_equal(written, (solved.shown.data == 2) * 2)


def test_the_chosen_format_wins_over_the_suggested_name(solved, tmp_path):
    for ending in (".nii.gz", ".cutout.png"):
        assert export(solved, tmp_path, ending, follows=False).name == f"cells_labels{ending}"


def test_objects_are_detections_of_their_class(solved, tmp_path):
    solved.accept("as separate instances")
    features = json.loads(export(solved, tmp_path, ".geojson").read_text())["features"]
    assert len(features) == solved.viewer.layers["accepted objects"].data.max()
    kinds = {
        (one["properties"]["objectType"], *one["properties"]["classification"]["color"])
        for one in features
    }
    assert kinds == {("detection", 0x22, 0xE0, 0x6B)}


def test_a_folder_of_labels_is_replaced_only_after_a_yes(solved, tmp_path):
    path = export(solved, tmp_path, ".ome.zarr")
    solved.shown.paint((78, 10), 2)
    for answer in (False, True):
        with (
            save_dialog(tmp_path, ".ome.zarr", follows=False),
            patch.object(Panel, "confirm", return_value=answer),
        ):
            solved.press("Export labels…")
        assert read_image(path).pixels[78, 10] == 2 * answer


@pytest.mark.parametrize("orientation", [3, 6])
def test_shapes_on_a_turned_photo_lie_where_imagej_shows_it(user, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(cells()[0]).save(tmp_path / "a.jpg", exif=exif, quality=98)
    shapes = [line("cell", (15, 20), (26, 20)), line("BG", (8, 40), (60, 40))]
    (tmp_path / "a.geojson").write_text(json.dumps(shapes))
    user.open(tmp_path / "a.jpg")
    import_file(user, tmp_path / "a.geojson")
    photo, strokes = user.editor.images.channels[0].data, user.editor.labels.scribbles.data
    assert photo[strokes == 2].mean() > 125
    user.segment()
    outlines = export(user, tmp_path, ".zip")
    tifffile.imwrite(tmp_path / "stored.tif", cells()[0])
    inside = read_drawing(outlines, read_image(tmp_path / "stored.tif")).marks.dense((84, 100))
    assert inside[20, 20]
    assert cells()[0][inside > 0].mean() > 115


def test_qupath_s_classes_join_the_project_s_and_undo_takes_the_strokes_back(user, tmp_path):
    user.viewer.add_image(cells()[0], scale=(0.5, 0.5), translate=(100, -7))
    shapes = [
        line("Tumor", (15, 20), (26, 20), color=[200, 0, 0]),
        line("Ignore*", (8, 40), (60, 40)),
        line("Stroma", (60, 64), (70, 64)),
    ]
    (path := tmp_path / "a.geojson").write_text(json.dumps(shapes), "utf-8-sig")
    user.wait()
    user.viewer.open(path, plugin="napari-divmbest")
    user.wait()
    known, strokes = user.project.classes.known, user.editor.labels.scribbles.data
    found = [known[strokes[at]] for at in ((20, 20), (40, 30), (64, 66))]
    assert [one.name for one in found] == ["Tumor", "background", "Stroma"]
    assert (len(known), found[0].colour) == (3, "#c80000")
    assert user.candidates
    user.undo()
    assert not user.project.work.strokes
    import_file(user, path)
    assert user.project.classes.known == known


def test_a_selection_goes_on_its_own_slice_or_the_one_on_show(user, tmp_path):
    pixels = np.stack([block((6, 32, 32))[0]] * 2, axis=1)
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "ZCYX"})
    loose, placed = (roifile.ImagejRoi.frompoints([(4, 4), (9, 4), (9, 9)], name="a") for _ in "ab")
    placed.position = 4  # the second channel of the second slice
    roifile.roiwrite(tmp_path / "RoiSet.zip", [loose, placed], name=["a", "b"])
    user.open(tmp_path / "a.tif")
    user.viewer.dims.set_point(0, 4)
    with patch.object(
        QFileDialog, "getOpenFileName", return_value=(str(tmp_path / "RoiSet.zip"), "")
    ):
        import_as(user, "Such a file, all as", "object")
    assert set(user.project.work.strokes.positions[0]) == {1, 4}
    assert set(user.project.stroke_counts) == {2}


def test_a_real_freehand_line_is_an_object(user, data):
    user.viewer.add_image(np.zeros((512, 512)))
    user.wait()
    import_file(user, data / "files" / "freeline.roi")
    assert set(user.project.stroke_counts) == {2}


def test_shapes_and_points_lie_where_they_are_shown(user):
    viewer = user.viewer
    image = viewer.add_image(cells()[0], scale=(2, 2), translate=(10, 300), rotate=90)
    shapes = viewer.add_shapes(ndim=2, name="drawn", scale=(0.5, 0.5), translate=(7, -3))
    box = np.add([(10, 10), (10, 30), (20, 30), (20, 10)], 0.5)
    shapes.add_rectangles([[shapes.world_to_data(image.data_to_world(corner)) for corner in box]])
    viewer.add_points([image.data_to_world((60, 80))], size=10, name="dots")
    import_as(user, '"drawn" as', "object")
    import_as(user, '"dots" as', "background")
    strokes = user.editor.labels.scribbles.data
    assert (strokes[11:21, 11:31] == 2).all()
    assert (strokes == 2).sum() == 200
    assert np.argwhere(strokes == 1).mean(axis=0) == pytest.approx((60, 80))
    assert (strokes == 1).sum() == 21
    user.undo()
    assert set(user.project.stroke_counts) == {2}


def test_flat_shapes_go_on_the_slice_on_show_whatever_their_unit(user):
    viewer = user.viewer
    viewer.add_image(block((6, 32, 32))[0], scale=(2, 0.5, 0.5), units="um")
    viewer.add_points([(5000, 2000)], size=1, units="nm", name="dots")
    user.wait()
    viewer.dims.set_current_step(0, 1)
    import_as(user, '"dots" as', "object")
    assert user.project.work.strokes.positions.T.tolist() == [[1, 10, 4]]


def test_shapes_beside_the_image_and_a_damaged_file_add_nothing(solved, tmp_path):
    before = solved.project.work.strokes
    solved.viewer.add_points([(-200, 5)], name="dots")
    import_as(solved, '"dots" as', "object")
    assert "Nothing" in solved.hint
    (path := tmp_path / "cut.geojson").write_text('{"type": "Feat')
    import_file(solved, path)
    assert "cut.geojson" in solved.hint
    assert solved.project.work.strokes is before


def test_a_dropped_selection_needs_an_image(user, tmp_path):
    roifile.ImagejRoi.frompoints([(4, 4), (9, 4), (9, 9)]).tofile(tmp_path / "a.roi")
    drop(user, tmp_path / "a.roi")
    assert "Open an image first" in user.hint
