"""Each job from its sample to its files, by the buttons that stand out; and going between jobs."""

import csv
from unittest.mock import patch

import numpy as np
import pytest
import tifffile
from gui.scenes import BRIGHT, cells
from gui.test_folder import NAMES, painted, plate, ran, table  # noqa: F401
from gui.test_project import drop, save
from qtpy.QtCore import QRect, Qt
from qtpy.QtWidgets import QFileDialog, QLabel, QPushButton

from napari_divmbest.gui.folder.sample import field
from napari_divmbest.gui.panels.parts import Panel

# ruff: noqa: F811

REGION, COUNT, FOLDER = JOBS = "Cut out a region", "Count objects", "Run a folder"


def job(user):
    return user.widget.tabs.tabText(user.widget.tabs.currentIndex())


def stressed(user, kind):
    return [
        one for one in user.widget.findChildren(kind) if one.property("due") and one.isVisible()
    ]


def due_step(user):
    (number,) = stressed(user, QLabel)
    return number.parent().title.text()


def press_due(user, text):
    (button,) = stressed(user, QPushButton)
    assert button.text() == text, user.hint
    user.press(button)


def assert_fits(user):
    widget = user.widget
    user.wait()
    assert user.window.height() <= 768
    assert widget.width() <= 350
    assert widget.drawers.scroller.verticalScrollBar().maximum() == 0, job(user)
    for button in filter(QPushButton.isVisible, widget.findChildren(QPushButton)):
        corner = button.mapTo(widget, button.rect().topLeft())
        assert widget.rect().contains(QRect(corner, button.size())), button.text()
        assert button.width() >= button.fontMetrics().horizontalAdvance(button.text())


def test_cutting_out_a_region(user, tmp_path):
    assert (job(user), due_step(user)) == (REGION, "Image")
    user.press("Try a sample")
    press_due(user, "Segment")
    wanted = 2 * (user.shown.data == 2)
    user.press("Measure")
    assert "Accept" in user.hint
    press_due(user, "Accept")
    with user.saving_to(tmp_path / "glands.tif"):
        press_due(user, "Export labels…")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "glands.tif"), wanted)
    user.press("Measure")
    assert user.widget.results.model.table.columns["size"].tolist() == [np.count_nonzero(wanted)]

    user.viewer.add_image(cells()[0], name="second")
    user.wait()
    assert due_step(user) == "Paint"
    assert 'Paint beside "object"' in user.hint


def test_counting_objects(user, tmp_path):
    user.choose_job(COUNT)
    user.press("Try a sample")
    press_due(user, "Count")
    with user.saving_to(tmp_path / "nuclei.csv"):
        press_due(user, "Export table…")
    with (tmp_path / "nuclei.csv").open(encoding="utf-8-sig") as file:
        labels = [int(row["label"]) for row in csv.DictReader(file)]
    assert labels == np.unique(user.shown.data)[1:].tolist()
    assert user.widget.objects.count.text() == f"{len(labels)} objects"


def test_running_a_folder(user, tmp_path):
    user.choose_job(FOLDER)
    assert due_step(user) == "Images"
    with patch("napari_divmbest.gui.folder.sample.user_cache_path", return_value=tmp_path):
        user.press("Try a sample folder")
    assert due_step(user) == "Paint"
    nuclei = field("control_B02")[1]
    for number in 1, 2:
        centre = np.argwhere(nuclei == number).mean(axis=0) * user.editor.images.channels[0].scale
        user.paint(2, *np.add(centre, [(0, -2), (0, 2)]), wait=False)
    user.paint(1, (2, 2), (2, 120))
    press_due(user, "Teach and run")
    press_due(user, "Accept, next")
    assert_fits(user)
    rows = table(user)
    assert len(rows) == 12
    counted = [int(row["object count"]) for name, row in rows.items() if "control" in name]
    assert counted == pytest.approx([field(f"control_B0{n}")[1].max() for n in range(2, 8)], abs=3)


def test_going_between_jobs_loses_nothing(solved, solves):
    user = solved
    user.press("Next")
    user.shown.paint((78, 10), 2)
    user.wait()
    regions, picked = user.labels, user.shown.name
    user.choose_job(COUNT)
    user.press("Delete")
    user.drag(BRIGHT[0])
    objects = user.labels
    solves.clear()
    for title, labels in (REGION, regions), (FOLDER, regions), (COUNT, objects), (REGION, regions):
        user.choose_job(title)
        np.testing.assert_array_equal(user.labels, labels)
    assert (user.shown.name, solves) == (picked, [])
    user.press("Where next?")
    assert "next stroke" in user.viewer.layers

    user.paint(1, (20, 55), (20, 65))
    user.choose_job(COUNT)
    assert not user.shown.data[BRIGHT[0]]
    assert not user.shown.data[BRIGHT[1]]


def test_a_look_at_another_job_leaves_a_folder_as_it_was(ran, tmp_path):
    before = ran.listed
    ran.choose_job(COUNT)
    drop(ran, save(ran, tmp_path / "work.divmbest"))
    assert job(ran) == COUNT
    ran.choose_job(FOLDER)
    assert not ran.widget.classes.objects.isChecked()
    assert ran.listed == before
    model = ran.project.batch.model
    table(ran)
    assert ran.project.batch.model is model


@pytest.mark.parametrize("title", JOBS)
def test_a_project_reopens_in_its_job(solved, title, tmp_path):
    solved.choose_job(title)
    labels, path = solved.labels, save(solved, tmp_path / "work.divmbest")
    solved.viewer.layers.clear()
    solved.editor.open_project(None)
    solved.choose_job(JOBS[JOBS.index(title) - 1])
    drop(solved, path)
    assert job(solved) == title
    np.testing.assert_array_equal(solved.labels, labels)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_step_fits_a_small_screen_even_with_many_classes(solved, theme):
    solved.viewer.theme = theme
    solved.window.resizeDocks([solved.widget.parent()], [350], Qt.Orientation.Horizontal)
    for title in JOBS:
        solved.choose_job(title)
        assert_fits(solved)
    for title, drawer in solved.widget.drawers.drawers.items():
        solved.unfold(title)
        assert drawer.page.width() <= drawer.scroller.viewport().width(), title
        assert drawer.scroller.verticalScrollBar().maximum() == 0, title
    for _ in range(8):
        solved.project.add_class()
    for title in JOBS:
        solved.choose_job(title)
        assert solved.widget.drawers.scroller.verticalScrollBar().maximum() == 0, title


def test_the_papers_words_are_under_one_folded_heading(user):
    settings = user.widget.settings
    of_papers = [settings.controls[name].native for name in ("method", "measure", "k")]
    user.unfold("Settings")
    assert settings.controls["smoothness"].native.isVisible()
    assert not any(one.isVisible() for one in of_papers)
    user.press(settings.fold)
    assert all(one.isVisible() for one in of_papers)


def test_restoring_the_defaults_stays_in_the_job(user):
    user.choose_job(COUNT)
    user.unfold("Settings")
    user.press("Restore defaults")
    assert (job(user), user.project.settings.m) == (COUNT, 5)


def test_samples_teach_no_other_folder(user, plate, tmp_path):
    user.press("Try a sample")
    user.choose_job(FOLDER)
    with patch("napari_divmbest.gui.folder.sample.user_cache_path", return_value=tmp_path):
        user.press("Try a sample folder")
        assert len(user.listed) == 12
        assert "micrograph" not in user.viewer.layers
        user.add_folder(plate)
    assert (job(user), list(user.listed)) == (FOLDER, NAMES)
    assert (user.project.batch.root, user.project.batch.pattern) == (plate, "")

    user.viewer.open_sample("napari-divmbest", "micrograph")
    user.add_folder(plate)
    assert user.listed["micrograph"].startswith("excluded")


def test_nor_does_a_sample_that_comes_back_from_a_file(user, plate, tmp_path):
    user.press("Try a sample")
    drop(user, save(user, tmp_path / "practice.divmbest"))
    assert "micrograph" in user.viewer.layers
    user.add_folder(plate)
    assert list(user.listed) == NAMES


def test_the_sample_folder_puts_own_work_aside_only_after_a_yes(painted, tmp_path):
    user, strokes = painted, painted.project.work.strokes
    for answer, count in (False, len(NAMES)), (True, 12):
        with (
            patch("napari_divmbest.gui.folder.sample.user_cache_path", return_value=tmp_path),
            patch.object(Panel, "confirm", return_value=answer),
        ):
            user.use_menu(user.widget.folder.more, "Try the sample folder")
        assert len(user.listed) == count
    user.press("Restore")
    assert user.project.work.strokes == strokes


def test_a_class_can_be_the_border_between_objects(solved):
    solved.choose_job(COUNT)
    solved.press("Add a border class")
    assert (solved.project.settings.border, solved.project.classes.names[3]) == (3, "border")
    assert not solved.widget.classes.border.isVisible()
    for text, border in ("Stop using as the border", 0), ("Use as the border", 3):
        solved.use_menu(solved.widget.classes.rows[3].more, text)
        assert solved.project.settings.border == border


def test_open_takes_an_image_or_a_project(user, plate, tmp_path):
    def choose(text, path):
        with patch.object(QFileDialog, "getOpenFileName", return_value=(str(path), "")):
            user.use_menu(user.widget.opening.open, text)

    choose("An image…", plate / NAMES[0])
    path = save(user, tmp_path / "work.divmbest")
    choose("An image…", plate / NAMES[1])
    assert user.widget.opening.image.currentText() == NAMES[1]
    choose("A project…", path)
    assert (user.editor.project_file, user.project.work.name) == (path, NAMES[0])
