"""After a change of mind, what is shown and written is what the user meant last."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import tifffile
from gui.scenes import BRIGHT, DIM, cells
from gui.test_folder import NAMES, on_show, painted, plate, ran, states, table, written  # noqa: F401
from gui.test_project import drop, save
from qtpy.QtCore import Qt

from napari_divmbest.gui.state import predicting
from napari_divmbest.objects.filters import Filter

# ruff: noqa: F811


def count_objects(user, on=True):
    user.editor.attempt(lambda: user.project.change_settings(objects=on))
    user.wait()


def test_an_accept_that_was_undone_is_no_empty_result(ran):
    ran.go_to_listed(NAMES[1])
    ran.choose_job("Cut out a region")
    ran.accept("as classes")
    ran.press("Undo")
    assert states(ran)[NAMES[1]] == "predicted"
    ran.accept("as classes")
    layer = ran.viewer.layers["accepted classes"]
    for step, state in (
        (layer.undo, "predicted"),
        (layer.redo, "accepted"),
        (layer.undo, "predicted"),
    ):
        step()
        ran.wait()
        assert states(ran)[NAMES[1]] == state
    ran.choose_job("Run a folder")
    assert table(ran)[NAMES[1]]["status"] == "predicted"
    assert written(ran, NAMES[1])[BRIGHT[0]] == 2


def test_going_past_an_accepted_image_keeps_what_was_painted_on_its_labels(painted):
    painted.press("Accept, next")
    painted.press("Back")
    painted.viewer.layers["accepted classes"].paint((78, 10), 2)
    painted.type_key(Qt.Key.Key_0)
    assert painted.project.work.name == NAMES[1]
    painted.press("Back")
    assert painted.viewer.layers["accepted classes"].data[78, 10] == 2


def test_the_later_of_two_kinds_of_accept_counts(painted):
    painted.choose_job("Cut out a region")
    painted.accept("as separate instances")
    painted.paint(1, (20, 55), (20, 65))
    painted.paint(2, (64, 62), (64, 70))
    painted.accept("as classes")
    painted.choose_job("Run a folder")
    table(painted)
    np.testing.assert_array_equal(
        written(painted, NAMES[0]), painted.viewer.layers["accepted classes"].data
    )


def test_a_well_whose_objects_were_all_dropped_is_accepted_as_empty(painted):
    count_objects(painted)
    painted.press("Accept, next")
    painted.press("Back")
    painted.choose_job("Count objects")
    painted.editor.attempt(lambda: painted.widget.filters._set(Filter("size", 1e6)))
    painted.wait()
    painted.press("Accept all")
    assert not painted.viewer.layers["accepted objects"].data.any(), painted.hint


def test_counting_later_keeps_what_was_corrected_on_other_images(painted):
    user = painted
    user.paint(2, (60, 20), (60, 28))
    user.paint(2, (20, 56), (20, 64))
    user.shown.brush_size = 7
    user.shown.paint((25, 20), 1)
    user.press("Skip")
    count_objects(user)
    user.press("Teach and run")
    objects = written(user, NAMES[0])
    assert not objects[24:27, 19:22].any()
    assert all(objects[spot] for spot in BRIGHT)


def test_a_picked_candidate_outlasts_a_setting_that_keeps_outlines(painted):
    painted.type_key(Qt.Key.Key_Period)
    seen = on_show(painted)
    painted.press("Skip")
    painted.widget.settings.controls["m"].value = 3
    painted.press("Teach and run")
    np.testing.assert_array_equal(written(painted, NAMES[0]), seen)


def test_undo_and_segment_give_back_the_picked_candidate(solved):
    for stroke in (((20, 56), (20, 64)), ((60, 20), (60, 28))):
        solved.press("Next")
        seen = solved.shown.data.copy()
        solved.paint(1, *stroke)
        solved.undo()
        np.testing.assert_array_equal(solved.shown.data, seen)
        solved.segment()
        np.testing.assert_array_equal(solved.shown.data, seen)
        solved.paint(1, *stroke)


def test_other_channels_start_afresh(solved):
    truth = cells()[2]
    solved.paint(1, (80, 4), (80, 30))
    other = solved.viewer.add_image(np.isin(truth, (1, 5)) * 100 + cells(3)[0] // 20, name="stain")
    solved.choose(solved.widget.opening.image, "cells")
    solved.editor.attempt(lambda: solved.editor.images.choose_channels([other]))
    solved.segment()
    assert "corrected" not in solved.shown.name
    assert (solved.shown.data[BRIGHT[1]], solved.shown.data[DIM[0]]) == (1, 1)


def test_another_background_does_not_reinterpret_accepted_labels(solved):
    solved.accept("as classes")
    solved.use_menu(solved.widget.classes.rows[2].more, "Use as the background")
    assert solved.project.classes.background == 1
    assert "accepted" in solved.hint
    solved.press("Undo")
    solved.use_menu(solved.widget.classes.rows[2].more, "Use as the background")
    assert solved.project.classes.background == 2


def test_deleting_a_layer_leaves_its_file_in_the_folder(user, plate):
    user.open(plate / NAMES[1])
    user.add_folder(plate)
    user.viewer.layers.clear()
    user.wait()
    assert len(user.listed) == len(NAMES)


def test_an_image_with_only_a_kept_layer_follows_the_model(ran):
    ran.go_to_listed(NAMES[1])
    ran.shown.name = "mine"
    ran.go_to_listed(NAMES[0])
    ran.paint(2, (64, 62), (64, 70))
    ran.press("Teach again and run")
    ran.go_to_listed(NAMES[1])
    np.testing.assert_array_equal(on_show(ran), written(ran, NAMES[1]))


def test_a_project_fetches_no_network_though_another_was_segmented(ran, tmp_path):
    model = predicting.unpacked(ran.project.batch.model)
    deep = replace(model, settings=replace(model.settings, features="deep"))
    ran.go_to_listed(NAMES[0])  # so that no prediction is on show, and saved
    path = save(ran, tmp_path / "work.divmbest")
    ran.editor.open_project(None)
    ran.project.change_batch(pattern="other")
    ran.editor.attempt(ran.widget.solver.segment)
    with (
        patch.object(predicting, "unpacked", return_value=deep),
        patch.object(predicting, "predicted", side_effect=ValueError("fetched")) as predicted,
    ):
        drop(ran, path)
        ran.go_to_listed(NAMES[2])
        assert not predicted.called
        ran.press("Segment it")
        assert predicted.called


def test_a_damaged_project_that_is_dropped_gets_a_message(user, tmp_path):
    tifffile.imwrite(path := tmp_path / "work.divmbest", cells()[0])
    drop(user, path)
    assert "Cannot open work.divmbest" in user.hint
