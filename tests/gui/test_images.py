"""Several images in one window: each keeps its own work."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import tifffile
from gui.scenes import DIM, block, cells
from gui.test_project import drop, save
from gui.user import pause
from napari.layers import Image

from napari_divmbest.gui.panels.parts import Panel
from napari_divmbest.gui.state.review import list_images
from napari_divmbest.io.finding import Found


def seen(user):
    """What the layers hold of the image on show."""
    layers = [one for one in user.viewer.layers if not one.name.startswith("(spare")]
    own = [one for one in layers if one.visible or not isinstance(one, Image)]
    return {layer.name: layer.data.tolist() for layer in own}


def go_to(user, name):
    user.choose(user.widget.opening.image, name)


def test_three_images_through_a_switch_a_delete_a_save_and_a_kill(user, tmp_path):
    viewer, work = user.viewer, {}
    user.widget.settings.controls["m"].value = 2
    for seed, name in enumerate("ab"):
        tifffile.imwrite(tmp_path / f"{name}.tif", cells(seed)[0])

    user.open(tmp_path / "a.tif")
    user.paint(2, (20, 15), (20, 25))
    user.paint(1, (40, 8), (40, 60))
    user.candidates[1].name = "my mask"
    user.accept("as classes")
    work["a.tif"] = seen(user)

    viewer.open(tmp_path / "b.tif")
    user.wait()
    assert not user.candidates
    assert not viewer.layers["a.tif"].visible
    user.paint(2, (60, 20), (60, 28))
    assert viewer.layers["scribbles"].data[20, 20] == 0
    user.paint(1, (4, 8), (4, 60))
    assert viewer.layers.index("b") < min(map(viewer.layers.index, user.candidates))
    user.shown.paint((78, 90), 2)
    user.accept("as separate instances")
    user.press("Undo")
    user.accept("as classes")
    viewer.layers["b"].name = "second"
    user.wait()
    work["second"] = seen(user)

    viewer.add_image(cells(2)[0][:70], name="c")
    user.paint(2, (20, 56), (20, 64))
    user.paint(1, (40, 8), (40, 60))
    work["c"] = seen(user)
    for name in ("scribbles", "c", "second"):
        viewer.layers.remove(name)

    def check_all():
        for name, layers in work.items():
            go_to(user, name)
            assert seen(user) == layers, name

    check_all()
    drop(user, save(user, tmp_path / "work.divmbest"))
    check_all()
    assert sum(isinstance(layer, Image) for layer in viewer.layers) == 1

    user.paint(1, (64, 4), (64, 10))
    work["c"] = seen(user)
    user.close_widget()
    viewer.layers.clear()
    user.open_widget()
    assert not user.project.images
    assert "Unsaved work on a.tif and 2 more" in user.widget.recovery.text.text()
    user.press("Restore")
    check_all()


def test_images_and_scribbles_that_were_open_before_the_widget_pair_up(user):
    user.close_widget()
    pixels, scribbles, _ = cells()
    for name, step in (("a", 1), ("b", -1)):
        user.viewer.add_image(pixels[::step], name=name)
        user.viewer.add_labels(scribbles[::step].copy(), name="scribbles")
    user.open_widget()
    assert not user.editor.leftovers
    for name, step in (("a", 1), ("b", -1)):
        go_to(user, name)
        np.testing.assert_array_equal(user.editor.labels.scribbles.data, scribbles[::step])


def test_a_solve_for_one_image_never_lands_on_the_next(solved, solves):
    solves.gate.clear()
    solved.paint(1, (20, 56), (20, 64), wait=False)
    while not solves:
        pause(5)
    solved.viewer.add_image(cells(1)[0], name="other")
    solves.gate.set()
    solved.wait()
    assert not solved.candidates
    go_to(solved, "cells")
    assert solved.viewer.layers["scribbles"].data[20, 60] == 1
    assert not solved.button("Accept").isEnabled()


def test_deleted_layers_come_back_and_a_duplicate_is_saved(solved, tmp_path):
    from napari.layers._layer_actions import _duplicate_layer

    solved.accept("as classes")
    layers = solved.viewer.layers
    layers["accepted classes"].paint((80, 95), 2)
    layers.selection.active = solved.candidates[1]
    _duplicate_layer(layers, name="second best")
    solved.wait()
    before = seen(solved)
    layers.remove("scribbles")
    layers.remove("accepted classes")
    solved.use_menu(solved.widget.opening.more, "Bring back deleted layers")
    assert seen(solved) == before
    drop(solved, save(solved, tmp_path / "work.divmbest"))
    assert seen(solved) == before


def test_opening_a_project_puts_unsaved_work_aside(solved, tmp_path):
    path = save(solved, tmp_path / "work.divmbest")
    solved.paint(1, (20, 56), (20, 64))
    solved.viewer.open(path, plugin="napari-divmbest")
    solved.wait()
    assert solved.viewer.layers["scribbles"].data[20, 60] == 0
    solved.press("Restore")
    assert solved.viewer.layers["scribbles"].data[20, 60] == 1
    assert len(solved.project.images) == 1


def test_a_listed_file_is_read_only_when_it_is_shown(user, tmp_path):
    tifffile.imwrite(tmp_path / "7.tif", cells()[0])
    names = [Path(f"{number}.tif") for number in range(1000)]
    list_images(user.project, [Found(tmp_path / name, name, name=name) for name in names])
    go_to(user, "7.tif")
    assert [layer.name for layer in user.viewer.layers] == ["7.tif"]
    go_to(user, "8.tif")
    assert "does not exist" in user.hint
    assert not user.viewer.layers


def test_an_image_is_removed_only_after_a_yes(solved):
    for answer in (False, True):
        with patch.object(Panel, "confirm", return_value=answer):
            solved.use_menu(solved.widget.opening.more, "Remove the image from the project")
        assert bool(solved.project.images) == bool(solved.viewer.layers) == (not answer)


def test_corrections_are_in_the_whole_image(solved, tmp_path):
    solved.shown.brush_size = 5
    solved.shown.paint((78, 10), 2)
    solved.shown.paint((20, 20), 0)
    solved.wait()
    with solved.saving_to(tmp_path / "labels.ome.zarr"):
        solved.press("Whole image…")
    labels = np.asarray(solved.viewer.layers["labels.ome.zarr"].data)
    assert (labels[78, 10], labels[20, 20], labels[20, 26]) == (2, 0, 2)


def test_corrections_are_in_the_labels_of_their_file_in_a_folder(user, tmp_path):
    (day := tmp_path / "day").mkdir()
    for name in "ab":
        tifffile.imwrite(day / f"{name}.tif", cells()[0])
    user.open(day / "a.tif")
    user.viewer.add_labels(cells()[1], name="scribbles")
    user.segment()
    user.shown.paint((78, 10), 2)
    user.wait()
    user.run_folder(day)
    a, b = (tifffile.imread(tmp_path / "day results" / f"{name}_labels.tif") for name in "ab")
    assert (a[78, 10], b[78, 10], a[40, 30], a[20, 20]) == (2, 0, 0, 2)


def test_another_scene_in_the_same_layer_is_another_image(solved):
    layer, before = solved.viewer.layers["cells"], solved.labels
    layer.data = cells()[0][::-1]
    solved.wait()
    assert not solved.candidates
    assert not solved.project.work.strokes
    solved.widget.opening.image.setCurrentIndex(0)
    solved.wait()
    np.testing.assert_array_equal(solved.labels, before)
    np.testing.assert_array_equal(solved.editor.images.channels[0].data, cells()[0])


def test_the_view_fits_the_image_on_show(user):
    user.viewer.add_image(np.zeros((900, 900)))
    user.wait()
    user.viewer.add_image(cells()[0], translate=(10, 0))
    user.wait()
    np.testing.assert_allclose(user.viewer.scene.camera.center[-2:], (51.5, 49.5))


def test_no_output_replaces_another_image_of_the_project(user, tmp_path):
    for name in ("a.tif", "b.tif"):
        tifffile.imwrite(tmp_path / name, cells(len(user.project.images))[0])
        user.open(tmp_path / name)
    user.paint(2, DIM[0], (64, 70))
    user.paint(1, (40, 8), (40, 60))
    user.accept("as classes")
    with user.saving_to(tmp_path / "a.tif"):
        user.press("Export labels…")
    assert "would change the input" in user.hint


def test_a_volume_and_a_plane_take_turns(user):
    user.widget.settings.controls["m"].value = 1
    pixels, scribbles, _ = block((8, 32, 32))
    user.viewer.add_image(pixels, name="volume", scale=(2, 0.5, 0.5))
    user.viewer.add_labels(scribbles, name="scribbles", scale=(2, 0.5, 0.5))
    user.segment()
    before = seen(user)
    user.viewer.add_image(cells()[0], name="plane")
    user.paint(2, (20, 15), (20, 25))
    user.paint(1, (40, 8), (40, 60))
    assert user.shown.data[20, 20] == 2
    go_to(user, "volume")
    assert seen(user) == before


def test_the_last_stroke_before_a_switch_stays_and_undo_does_not_cross_over(solved):
    solved.shown.paint((78, 10), 2)
    solved.viewer.layers["scribbles"].paint((5, 90), 1)
    solved.viewer.add_image(cells(1)[0], name="other")
    solved.paint(2, (20, 15), (20, 25))
    assert solved.viewer.layers["scribbles"].data[5, 90] == 0
    go_to(solved, "cells")
    solved.viewer.layers["scribbles"].undo()
    solved.wait()
    assert solved.viewer.layers["scribbles"].data[[5, 20], [90, 20]].tolist() == [1, 2]
    assert solved.shown.data[78, 10] == 2


def test_new_scribbles_keep_the_old_ones(solved):
    solved.press("New")
    assert not solved.viewer.layers["scribbles"].data.any()
    solved.choose(solved.widget.image.scribbles, "earlier scribbles")
    np.testing.assert_array_equal(solved.editor.labels.scribbles.data, cells()[1])
    assert solved.candidates
