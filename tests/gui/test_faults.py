"""Faults that users of similar tools have reported."""

from copy import deepcopy

import numpy as np
import pytest
from gui.scenes import block, cells, overlap
from gui.user import pause
from napari.layers import Labels
from qtpy.QtCore import Qt


def segment(user, image, scribbles, **options):
    placement = {name: value for name, value in options.items() if name != "rgb"}
    layer = user.viewer.add_image(image, name="image", **options)
    user.viewer.add_labels(scribbles, name="scribbles", **placement)
    user.segment()
    return layer


def lies_on(layer, image):
    corners = [(0,) * image.ndim, np.arange(image.ndim) + 3, np.arange(image.ndim) ** 2]
    return all(np.allclose(layer.data_to_world(at), image.data_to_world(at)) for at in corners)


def test_results_lie_on_a_transformed_volume_and_follow_it(user):
    pixels, scribbles, inside = block((8, 32, 32))
    affine = np.eye(4)
    affine[1, 3] = 7
    placement = {"scale": (0.5, 100, 100), "translate": (3, 500, -200), "rotate": 30}
    names = {"units": ("um", "nm", "nm"), "axis_labels": ("z", "y", "x")}
    image = segment(user, pixels, scribbles, affine=affine, **placement, **names)
    assert user.editor.canvas.spacing == pytest.approx((500, 100, 100))
    assert max(overlap(labels == 2, inside) for labels in user.labels) > 0.9
    user.press("Disagreement")
    user.accept("as classes")
    assert all(lies_on(layer, image) for layer in user.viewer.layers)
    assert {(one.units, one.axis_labels) for one in user.viewer.layers} == {
        (image.units, image.axis_labels)
    }
    image.translate = (0, 0, 0)
    user.segment()
    assert all(lies_on(layer, image) for layer in user.viewer.layers)


def test_painting_works_with_mixed_units(user):
    pixels, _, inside = block((8, 32, 32))
    user.viewer.add_image(pixels, scale=(500, 0.1, 0.1), units=("nm", "um", "um"))
    user.viewer.dims.set_current_step(0, 5)
    user.paint(2, (1600, 1200), (1600, 2000))
    user.paint(1, (200, 200), (200, 2800))
    assert user.viewer.layers["scribbles"].data[5, 16, 16] == 2
    assert user.editor.canvas.spacing == pytest.approx((0.5, 0.1, 0.1))
    assert overlap(user.shown.data[5] == 2, inside[5]) > 0.9
    user.accept("as classes")
    assert user.viewer.layers["accepted classes"].data[5, 16, 16] == 2
    assert user.editor.canvas.from_viewer(user.viewer, user.viewer.dims.point)[0].round() == 5


@pytest.mark.parametrize(("shape", "scale"), [((84, 100), (2, 2)), ((40, 50), (1, 1))])
def test_scribbles_that_do_not_match_get_an_offer(user, shape, scale):
    pixels, strokes, _ = cells()
    image = user.viewer.add_image(pixels)
    old = user.viewer.add_labels(strokes[: shape[0], : shape[1]], name="scribbles", scale=scale)
    user.press("Segment")
    assert not user.candidates
    assert ("scale or position" if scale == (2, 2) else "(40, 50)") in user.hint
    user.press("Make a matching layer")
    new = user.viewer.layers["scribbles"]
    assert lies_on(new, image)
    np.testing.assert_array_equal(new.data, strokes if scale == (2, 2) else 0 * strokes)
    assert old in user.viewer.layers


@pytest.mark.parametrize(
    ("shape", "axis", "roles"),
    [
        ((64, 64), -1, "YX"),
        ((20, 20), -1, "YXC"),  # too small for napari to take for RGB
        ((32, 32), 0, "CYX"),
        ((3, 64, 64), None, "ZYX"),
        ((1, 32, 32), None, "YX"),
        ((9, 32, 32), None, "ZYX"),
        ((2, 32, 32), None, "ZYX"),
    ],
)
def test_colour_and_depth_are_told_apart(user, shape, axis, roles):
    user.widget.settings.controls["m"].value = 1
    pixels, scribbles, inside = block(shape)
    if axis is not None:
        pixels = np.stack([pixels, pixels, pixels], axis)
    user.viewer.add_image(pixels)
    user.viewer.add_labels(scribbles, name="scribbles")
    user.segment()
    assert user.editor.images.source.roles.endswith(roles)
    assert overlap(user.shown.data == 2, inside) > 0.9


def test_alpha_is_not_a_channel(user):
    pixels, scribbles, _ = cells()
    alpha = np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint8)
    image = segment(user, np.dstack([pixels] * 3), scribbles)
    opaque = user.labels
    image.data = np.dstack([pixels] * 3 + [alpha])
    user.segment()
    np.testing.assert_array_equal(user.labels, opaque)


def test_time_points_are_not_smoothed_together(user):
    pixels, scribbles, inside = block((3, 8, 16, 16))
    pixels[2], inside[2] = np.roll(pixels[2], 3, axis=-1), np.roll(inside[2], 3, axis=-1)
    segment(user, pixels, scribbles, axis_labels=("t", "z", "y", "x"))
    for time in range(3):
        assert max(overlap(labels[time] == 2, inside[time]) for labels in user.labels) > 0.85


def test_axes_in_doubt_are_shown_and_can_be_corrected(user):
    pixels, _, inside = block((5, 32, 32))
    user.viewer.add_image(np.stack([pixels, 1 - pixels], axis=1))
    user.unfold("Image setup")
    assert "axes are a guess" in user.hint
    assert "could be TCYX" in user.widget.image.summary.text()
    user.choose(user.widget.image.axes[0], "time")
    assert user.editor.images.source.roles == "TCYX"
    user.choose(user.widget.image.axes[0], "depth")
    assert user.editor.images.doubt is None
    user.choose_job("Cut out a region")
    user.paint(2, (16, 12), (16, 20))
    user.viewer.dims.set_point(1, 1 - user.viewer.dims.point[1])  # strokes serve every channel
    user.paint(1, (2, 2), (2, 28))
    assert max(overlap(labels[:, 0] == 2, inside) for labels in user.labels) > 0.9


def test_several_layers_can_be_the_channels(user):
    pixels, scribbles, inside = block((32, 32))
    blank = np.zeros_like(pixels)
    layers = user.viewer.add_image(np.stack([blank, pixels]), channel_axis=0)
    user.viewer.add_labels(scribbles, name="scribbles")
    user.segment()
    assert user.editor.images.channels == tuple(layers)
    assert overlap(user.shown.data == 2, inside) > 0.9
    user.widget.image.channels.item(0).setCheckState(Qt.CheckState.Unchecked)
    assert user.editor.images.channels == (layers[1],)


def test_big_endian_read_only_pixels_and_changes_in_place(solved):
    clean, image = solved.labels, solved.viewer.layers["cells"]
    awkward = np.asfortranarray(image.data.astype(">u2") + 32768).astype(">u2")
    awkward.flags.writeable = False
    image.data = awkward
    solved.segment()
    np.testing.assert_array_equal(solved.labels, clean)
    image.data = cells()[0]
    solved.segment()
    image.data[...] = np.roll(image.data, 4, axis=1)
    solved.segment()
    assert not np.array_equal(solved.labels, clean)


def test_the_users_class_values_are_kept(user):
    pixels, strokes, _ = cells()
    scribbles = np.array([0, 3, 7], np.int32)[strokes]
    scribbles[63:66, 62:70] = 70000
    segment(user, pixels, scribbles)
    assert np.unique(user.labels).tolist() == list(user.widget.classes.rows) == [3, 7, 70000]
    user.use_menu(user.widget.classes.rows[7].more, "Clear its strokes")
    user.accept("as classes")
    assert np.unique(user.viewer.layers["accepted classes"].data).tolist() == [0, 70000]


def test_fully_scribbled_pixels_come_back(user):
    pixels, _, truth = cells()
    scribbles = 1 + (truth > 0).astype(np.uint8)
    segment(user, pixels, scribbles)
    np.testing.assert_array_equal(user.labels, [scribbles])


def test_a_one_pixel_image_gets_a_message(user):
    user.viewer.add_image(np.ones((1, 1)))
    user.viewer.add_labels(np.ones((1, 1), int), name="scribbles")
    user.press("Segment")
    assert 'Paint beside "object"' in user.hint


def test_deleted_and_renamed_outputs_are_remade(solved, solves):
    before, (first, second, *_) = solved.labels, solved.candidates
    solves.gate.clear()
    solved.paint(1, (20, 56), (20, 64), wait=False)
    pause(100)
    solved.viewer.layers.remove(first)
    second.name = "my mask"
    solved.viewer.layers["scribbles"].name = "strokes"
    solved.viewer.layers["cells"].name = "day 1"
    solves.gate.set()
    solved.wait()
    assert (solved.labels[:, 20, 60] == 1).all()
    assert solved.candidates[0].name.startswith("candidate 1")
    np.testing.assert_array_equal(second.data, before[1])


def test_deleting_the_image_during_a_solve_drops_the_result(user, solves):
    pixels, scribbles, _ = cells()
    user.viewer.add_image(pixels, name="cells")
    user.viewer.add_labels(scribbles, name="scribbles")
    solves.gate.clear()
    user.press("Segment", wait=False)
    while not solves:
        pause(5)
    user.viewer.layers.remove("cells")
    solves.gate.set()
    user.wait()
    assert not user.candidates
    assert solves[0].is_set()


def test_deleting_the_scribbles_leaves_the_candidates_for_the_next_solve(solved):
    layers, before = solved.candidates, solved.labels
    solved.viewer.layers.remove("scribbles")
    solved.wait()
    np.testing.assert_array_equal(solved.labels, before)
    solved.viewer.add_labels(cells()[1], name="scribbles")
    solved.segment()
    assert solved.candidates == layers


def test_cancel_and_a_new_stroke_stop_the_solve(solved, solves):
    solves.gate.clear()
    solved.press("Segment", wait=False)
    while not solves:
        pause(5)
    solved.paint(1, (20, 56), (20, 64), wait=False)
    pause(20)
    assert solves[0].is_set()
    solved.press("Cancel")
    solves.gate.set()
    pause(200)
    assert "Cancelled" in solved.hint
    assert solved.widget.solver.is_stale
    assert not solved.button("Cancel").isEnabled()


def test_reopening_the_widget_leaks_nothing_and_loses_nothing(solved, solves):
    viewer, layers = solved.viewer, set(solved.viewer.layers)
    solved.shown.paint((78, 10), 2)
    solved.press("Mix")
    clicks = len(viewer.mouse_drag_callbacks)
    solved.close_widget()
    assert not viewer.keymap
    assert len(viewer.mouse_drag_callbacks) == clicks - 1
    solved.open_widget()
    solved.wait()
    solved.paint(1, (20, 56), (20, 64))
    assert len(solves) == 1
    assert {layer for layer in viewer.layers if isinstance(layer, Labels)} < layers
    assert solved.shown.data[78, 10] == 2


def test_duplicates_and_edits_made_behind_the_widgets_back_are_kept(solved):
    solved.accept("as classes")
    layers = solved.viewer.layers
    edited, copies = solved.candidates[0], []
    for layer in (edited, layers["accepted classes"], layers["scribbles"]):
        data, state, kind = deepcopy(layer.as_layer_data_tuple())  # as napari duplicates
        copies.append(Labels.create(data, state | {"name": f"{layer.name} copy"}, kind))
        layers.append(copies[-1])
    solved.close_widget()
    edited.visible = True
    edited.data[78, 10] = 2
    kept = [layer.data.copy() for layer in copies]
    solved.open_widget()
    solved.paint(1, (20, 56), (20, 64))
    solved.accept("as classes")
    assert layers["accepted classes"].data[78, 10] == 2
    assert all(layer in layers for layer in copies)
    np.testing.assert_array_equal([layer.data for layer in copies], kept)


def test_a_solve_too_large_for_memory_is_refused(solved, monkeypatch):
    import psutil

    scarce = psutil.virtual_memory()._replace(available=1000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: scarce)
    solved.viewer.layers["cells"].data = np.tile(cells()[0], (25, 25))
    solved.viewer.layers["scribbles"].data = np.pad(cells()[1], ((0, 24 * 84), (0, 24 * 100)))
    solved.press("Segment")
    assert "smaller region" in solved.hint


def test_probabilities_take_the_place_of_strokes(user):
    pixels, _, truth = cells()
    user.viewer.add_image(pixels, name="cells")
    user.wait()
    likely = np.where(truth > 0, 0.9, 0.1)
    user.viewer.add_image(1 - likely, name="ground")
    user.viewer.add_image(likely, name="figure")
    user.choose(user.widget.opening.image, "cells")
    user.unfold("Image setup")
    user.choose(user.widget.image.scores[1], "ground")
    user.choose(user.widget.image.scores[2], "figure")
    user.choose_job("Cut out a region")
    user.segment()
    assert overlap(user.shown.data == 2, truth > 0) > 0.9
    apart = user.labels

    user.viewer.add_image(np.stack([1 - likely, likely]), name="both")
    user.choose(user.widget.opening.image, "cells")
    user.choose(user.widget.image.scores[0], "both")
    user.segment()
    np.testing.assert_array_equal(user.labels, apart)
    user.paint(1, (20, 56), (20, 64))
    assert (user.labels[:, 20, 60] == 1).all()
