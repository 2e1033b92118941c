"""Running a folder: from a folder of images to its tables."""

import csv
import gc
import shutil
from dataclasses import replace
from threading import Event
from unittest.mock import patch

import numpy as np
import pytest
import tifffile
from ball_scenes import divmbest
from gui.scenes import BRIGHT, DIM, cells, overlap
from gui.test_project import drop, save
from gui.user import pause
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from napari_divmbest import segment, train
from napari_divmbest.gui.folder.sample import field
from napari_divmbest.gui.painting import set_pixel_size
from napari_divmbest.gui.panels.parts import Panel
from napari_divmbest.jobs import image_run
from napari_divmbest.objects.filters import Filter

NAMES = ["dmso_A1.tif", "dmso_A2.tif", "drug_B1.tif", "drug_B2.tif"]


@pytest.fixture
def plate(tmp_path):
    (folder := tmp_path / "plate").mkdir()
    for seed, name in enumerate(NAMES):
        tifffile.imwrite(folder / name, cells(seed)[0])
    return folder


@pytest.fixture
def painted(user, plate):
    user.widget.settings.controls["m"].value = 2
    user.add_folder(plate)
    user.paint(2, (20, 14), (20, 26))
    user.paint(1, (40, 8), (40, 60))
    return user


@pytest.fixture
def ran(painted):
    painted.press("Teach and run")
    return painted


def states(user):
    return {name: text.split(" · ")[0] for name, text in user.listed.items()}


def written(user, name):
    return tifffile.imread(user.project.batch.output / name.replace(".tif", "_labels.tif"))


def on_show(user):
    return user.shown.data * (user.shown.data != 1)


def table(user, name="images.csv"):
    user.press("Make tables and report")
    with (user.project.batch.output / name).open(encoding="utf-8-sig") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def test_from_a_folder_to_its_tables(painted, plate):
    user = painted
    assert list(states(user).values()) == ["taught", "not run", "not run", "not run"]
    (plate / "drug_B3.tif").write_text("not an image")
    user.run_folder(plate)
    assert list(states(user).values()) == ["failed", *["predicted"] * 3, "taught"]
    doubts = [int(text.split("doubt ")[1].split("%")[0]) for text in [*user.listed.values()][1:4]]
    assert doubts == sorted(doubts, reverse=True)
    _, accepted, excluded, predicted, _ = user.listed
    user.type_key(Qt.Key.Key_PageDown)
    np.testing.assert_array_equal(on_show(user), written(user, accepted))
    user.type_key(Qt.Key.Key_0)
    user.type_key(Qt.Key.Key_9)
    assert user.project.work.name == predicted

    QTest.keyClicks(user.widget.tables.pattern, "{condition}_{well")
    assert "brace" in user.widget.tables.preview.text()
    QTest.keyClicks(user.widget.tables.pattern, "}")
    assert f"well = {predicted[5:7]}" in user.widget.tables.preview.text()
    rows = table(user)
    assert {name: row["status"] for name, row in rows.items()} == {
        NAMES[0]: "reviewed",
        accepted: "reviewed",
        excluded: "excluded",
        predicted: "predicted",
        "drug_B3.tif": "failed",
    }
    assert rows[predicted]["condition"] == predicted[:4]
    assert float(rows[predicted]["object area (px²)"]) == np.count_nonzero(on_show(user))
    assert "report.html" in user.hint
    assert predicted in table(user, "objects.csv")


def test_one_stroke_corrects_a_prediction_and_teaching_again_leaves_it(ran):
    ran.go_to_listed(NAMES[2])
    assert len(ran.candidates) == 2
    ran.paint(1, (20, 55), (20, 65))
    corrected = on_show(ran)
    assert not corrected[17:24, 57:64].any()
    assert corrected[BRIGHT[0]] == corrected[BRIGHT[2]] == 2
    model = ran.project.batch.model
    ran.press("Teach again and run")
    assert ran.project.batch.model is not model
    np.testing.assert_array_equal(written(ran, NAMES[2]), corrected)
    ran.go_to_listed(NAMES[2])
    np.testing.assert_array_equal(on_show(ran), corrected)


def test_strokes_of_each_class_may_lie_on_different_images(user, plate):
    user.add_folder(plate)
    user.paint(2, (20, 14), (20, 26))
    user.press("Skip")
    user.paint(1, (40, 8), (40, 60))
    user.press("Teach and run")
    for name in NAMES:
        assert (written(user, name)[BRIGHT[2]], written(user, name)[80, 5]) == (2, 0)


def test_accepted_labels_teach(ran):
    ran.go_to_listed(NAMES[1])
    ran.press("Accept, next")
    ran.go_to_listed(NAMES[1])
    truth = cells()[2]
    for wanted in (truth > 0, (truth > 0) & (truth <= len(BRIGHT))):
        ran.viewer.layers["accepted classes"].data = 2 * wanted.astype(np.uint8)
        ran.go_to_listed(NAMES[0])
        ran.project.update(is_excluded=True)
        ran.press("Teach again and run")
        assert [written(ran, NAMES[3])[spot] == 2 for spot in DIM] == [wanted[DIM[0]]] * 2
        ran.go_to_listed(NAMES[1])


def test_strokes_whose_result_was_never_shown_are_no_review(ran):
    work = next(one for one in ran.project.images.values() if one.name == NAMES[1])
    ran.go_to_listed(NAMES[1])
    ran.paint(1, (20, 55), (20, 65))
    ran.go_to_listed(NAMES[2])
    ran.project.put(replace(ran.project.images[work.id], candidates=None))
    assert table(ran)[NAMES[1]]["status"] == "painted"
    assert not written(ran, NAMES[1])[20, 55:65].any()
    assert "were not looked at" in (ran.project.batch.output / "report.html").read_text("utf-8")
    ran.go_to_listed(NAMES[1])
    ran.press("Accept, next")
    assert table(ran)[NAMES[1]]["status"] == "reviewed"


def test_what_is_taken_back_leaves_the_tables(ran):
    ran.go_to_listed(NAMES[1])
    ran.paint(1, (20, 55), (20, 65))
    assert table(ran)[NAMES[1]]["status"] == "reviewed"
    ran.editor.attempt(ran.project.clear_strokes)
    ran.go_to_listed(NAMES[3])
    ran.editor.attempt(ran.editor.images.remove_image)
    rows = table(ran)
    assert list(rows) == NAMES[:3]
    assert rows[NAMES[1]]["status"] == "predicted"
    assert written(ran, NAMES[1])[BRIGHT[1]] == 2


def test_a_run_goes_on_where_it_stopped_even_in_another_sitting(painted, monkeypatch):
    user, solved, held, real = painted, [], Event(), image_run.predict

    def predict(frame, *arguments, cancel):
        solved.append(frame.image.name)
        if len(solved) > 1 and not held.is_set():
            cancel.wait(20)
        return real(frame, *arguments, cancel=cancel)

    monkeypatch.setattr(image_run, "predict", predict)
    user.press("Teach and run", wait=False)
    while "predicted" not in states(user).values():
        pause(20)
    user.press("Cancel")
    held.set()
    user.viewer.layers.clear()
    user.editor.open_project(None)
    assert not user.listed
    user.press("Restore")
    assert sorted(states(user).values()) == ["not run", "not run", "predicted", "taught"]
    solved.clear()
    user.press("Run the other 2")
    assert len(solved) == 2
    assert "not run" not in states(user).values()


def test_a_project_that_moves_with_its_folders_keeps_the_review(ran, tmp_path):
    ran.go_to_listed(NAMES[1])
    ran.type_key(Qt.Key.Key_9)
    before = ran.listed
    save(ran, tmp_path / "work.divmbest")
    (moved := tmp_path / "moved").mkdir()
    for name in ("plate", "plate results", "work.divmbest"):
        shutil.move(tmp_path / name, moved)
    drop(ran, moved / "work.divmbest")
    ran.wait()
    assert ran.listed == before
    assert [row["status"] for row in table(ran).values()].count("predicted") == 2
    assert ran.project.batch.output == moved / "plate results"


def test_a_run_of_the_command_opens_for_review(user, plate, tmp_path):
    image, scribbles, _ = cells()
    train([image], [scribbles], m=2).save(tmp_path / "model.npz")
    options = "--background", "1", "--class-names", "glass,cell", "--exclude", NAMES[0]
    assert divmbest("apply", tmp_path / "model.npz", plate, "-o", tmp_path / "out", *options) == 0
    user.choose_job("Run a folder")
    with patch.object(Panel, "ask_for_folder", return_value=tmp_path / "out"):
        user.use_menu(user.widget.folder.more, "Review a run of divmbest apply…")
    assert list(states(user).values()) == [*["predicted"] * 3, "excluded"]
    worst, untouched = list(user.listed)[:2]
    assert (user.project.work.name, user.project.classes.names[2]) == (worst, "cell")
    np.testing.assert_array_equal(on_show(user), written(user, worst))
    user.paint(1, (20, 55), (20, 65))
    file = tmp_path / "out" / untouched.replace(".tif", "_labels.tif")
    made = file.stat().st_mtime_ns
    assert table(user)[worst]["status"] == "reviewed"
    assert (written(user, worst)[BRIGHT[1]], file.stat().st_mtime_ns) == (0, made)


def test_each_position_is_an_image_and_equal_names_stay_apart(painted, tmp_path):
    (other := tmp_path / "day 2").mkdir()
    tifffile.imwrite(other / NAMES[1], cells(7)[0])
    with tifffile.TiffWriter(other / "two.ome.tif", ome=True) as file:
        for name, pixels in (("left", cells(5)[0]), ("right", cells(6)[0][::-1])):
            file.write(pixels, metadata={"axes": "YX", "Name": name})
    painted.run_folder(other)
    assert list(states(painted).values()).count("predicted") == 6
    painted.go_to_listed("day 2/two.ome.tif [right]")
    np.testing.assert_array_equal(on_show(painted), written(painted, "day 2/two/right.tif"))


def test_images_that_were_looked_at_do_not_stay_in_memory(ran, tmp_path):
    save(ran, tmp_path / "work.divmbest")
    for name in NAMES[1:]:
        ran.go_to_listed(name)
    while ran.widget.solver.predictor.runner.runs:
        pause(5)
    pause(200)
    gc.collect()
    works = ran.project.images.values()
    assert [w.name for w in works if any(one.pixels.levels for one in w.pictures)] == NAMES[3:]
    assert [work.name for work in works if work.candidates] == [NAMES[0], NAMES[3]]
    assert not ran.project.is_unsaved


def test_in_the_sample_folder_a_stroke_on_one_nucleus_stands_for_all(user, tmp_path):
    user.project.change_settings(m=5)
    user.choose_job("Run a folder")
    with patch("napari_divmbest.gui.folder.sample.user_cache_path", return_value=tmp_path):
        user.press("Try a sample folder")
    assert len(user.listed) == 12
    assert user.widget.tables.preview.text() == "Here: condition = control, well = B02"
    assert user.widget.drawers.scroller.verticalScrollBar().maximum() == 0
    user.widget.classes.objects.click()  # areas, not the count that the sample starts with
    nuclei = field("control_B02")[1]
    centre = np.argwhere(nuclei == 1).mean(axis=0) * user.editor.images.channels[0].scale
    user.paint(2, *np.add(centre, [(0, -2), (0, 2)]))
    user.paint(1, (2, 2), (2, 120))
    assert overlap(user.shown.data == 2, nuclei > 0) > 0.7
    user.paint(1, (164, 2), (164, 60))
    assert overlap(user.shown.data == 2, nuclei > 0) > 0.7


def test_objects_are_counted_with_their_filters_and_edits(painted):
    user = painted
    user.paint(2, (64, 62), (64, 70))
    QTest.mouseClick(user.widget.classes.objects, Qt.MouseButton.LeftButton, pos=QPoint(8, 8))
    user.press("Teach and run")
    count = len(np.unique(written(user, NAMES[3]))) - 1
    assert count > len(BRIGHT)
    assert user.listed[NAMES[3]].endswith(f"{count} objects")
    user.editor.attempt(lambda: user.project.set_filter(Filter("mean 1", low=125)))
    user.go_to_listed(NAMES[1])
    user.choose_job("Count objects")
    user.press("Delete")
    user.drag(BRIGHT[0])
    assert user.project.work.object_edits, user.hint
    user.choose_job("Run a folder")
    user.go_to_listed(NAMES[2])
    user.press("Accept, next")
    rows = table(user)
    assert [rows[name]["object count"] for name in NAMES] == ["3", "2", "3", "3"]
    assert [rows[name]["status"] for name in NAMES] == [*["reviewed"] * 3, "predicted"]
    assert len(np.unique(written(user, NAMES[1]))) == 3


def test_images_that_the_model_gets_wrong_are_solved_from_their_own_strokes(ran, plate):
    image, scribbles, _ = cells(9)
    tifffile.imwrite(plate / "inverted.tif", ~image)
    ran.run_folder(plate)
    for name in ("inverted.tif", NAMES[1]):
        ran.go_to_listed(name)
        ran.editor.labels.scribbles.data = scribbles.copy()
        ran.wait()
        if ran.widget.banner.offer.isVisible():
            ran.press("Use only my strokes here")
        assert not ran.project.work.is_predicted
        alone = segment(tifffile.imread(plate / name), scribbles, m=2)
        np.testing.assert_array_equal(ran.labels, alone.labels)


def test_an_edited_table_is_replaced_only_when_asked(ran):
    table(ran)
    (path := ran.project.batch.output / "images.csv").write_text("file\nmine")
    assert list(table(ran)) == ["mine"]
    ran.press("Replace it")
    assert NAMES[0] in path.read_text("utf-8")


def test_a_pixel_size_typed_for_the_first_image_holds_for_all(ran):
    ran.go_to_listed(NAMES[0])
    ran.editor.attempt(lambda: set_pixel_size(ran.editor, [0.5, 0.5], "micrometer"))
    ran.wait()
    for name, row in table(ran).items():
        assert float(row["object area (µm²)"]) == np.count_nonzero(written(ran, name)) / 4
