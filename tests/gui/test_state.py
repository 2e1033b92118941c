"""The widget's state, with no window."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from napari_divmbest.gui.state import accepting
from napari_divmbest.gui.state.corrections import Version, with_edits
from napari_divmbest.gui.state.objects import with_edit_redone, with_edit_undone, with_object_edit
from napari_divmbest.gui.state.objects_census import Census
from napari_divmbest.gui.state.objects_scene import Scene
from napari_divmbest.gui.state.project import Project
from napari_divmbest.gui.state.recovery import Recovery
from napari_divmbest.io.project.pixels import Pixels
from napari_divmbest.io.project.records import CLASSES, OBJECTS, LabelGrid, Picture, Placement, Work
from napari_divmbest.io.project.storage import read_project, write_project
from napari_divmbest.objects.edits import UNTOUCHED
from napari_divmbest.objects.filters import Filter
from napari_divmbest.objects.numbering import in_order
from napari_divmbest.objects.splitter import Separation
from napari_divmbest.segmentation.marks import Marks

SHAPE = (5, 6)
PLACE = Placement(
    [1, 1], [0, 0], np.eye(2).tolist(), [0], np.eye(3).tolist(), ["um"] * 2, ["y", "x"]
)
SCENE = Scene(np.eye(3), (1, 1), np.zeros((*SHAPE, 1)).__getitem__, ("image",))
spots = st.tuples(*(st.integers(0, size - 1) for size in SHAPE))
numbers = st.integers(0, 999)


def blank():
    return np.zeros(SHAPE, np.uint8)


def add_image(project, pixels, file=None):
    held = Pixels(SHAPE, (file,) if file else ())
    held.hold([pixels])
    work = Work(
        "image", pictures=(Picture("image", held, PLACE),), grid=LabelGrid(PLACE, SHAPE, (0, 1))
    )
    project.put(work)
    project.show(work.id)
    return work.id


def paint(project, spot, value):
    strokes = project.work.strokes.write(blank())
    strokes[spot] = value
    project.set_strokes(Marks.of(strokes))


def solve(project, number):
    labels = np.random.default_rng(number).integers(1, 3, (3, *SHAPE), np.uint8)
    result = SimpleNamespace(labels=labels, names="abc", energies=[1, 2, 3], classes=[1, 2])
    result.separation = result.mended = None
    result.model = SimpleNamespace(transfers=[True] * 3)
    project.set_result(result)
    return labels


def shown(work):
    return Version.of(work, work.current).write(blank())


@dataclass
class Expected:
    """What the user has made on one image, as plain arrays."""

    pixels: np.ndarray
    strokes: np.ndarray = field(default_factory=blank)
    edits: np.ndarray = field(default_factory=blank)
    candidates: np.ndarray | None = None
    current: int = 0
    classes: np.ndarray = field(default_factory=blank)
    objects: np.ndarray = field(default_factory=blank)

    @property
    def shown(self):
        return np.where(self.edits, self.edits, self.candidates[self.current])


class Sitting(RuleBasedStateMachine):
    """A user at work, and beside the project a plain record of what they should still have."""

    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp())
        self.folder = self.top / "work"
        self.folder.mkdir()
        self.environment = patch.dict(os.environ, DIVMBEST_RECOVERY=str(self.top / "recovery"))
        self.environment.start()
        self.expected, self.count = {}, 0
        self.start()

    def start(self):
        self.project, self.undoable = Project(), {}
        self.recovery = Recovery(self.project)

    def teardown(self):
        self.recovery.close()
        self.environment.stop()
        shutil.rmtree(self.top)

    @property
    def here(self):
        return self.expected[self.project.shown]

    @initialize()
    def begin(self):
        self.open(in_file=True)
        self.solve(0)

    @rule(in_file=st.booleans())
    def open(self, in_file):
        self.count += 1
        pixels, file = blank() + self.count, self.folder / f"{self.count}.npy"
        np.save(file, pixels)
        image = add_image(self.project, pixels, file if in_file else None)
        self.expected[image] = Expected(pixels)
        self.paint((0, 0), 1)

    @rule(spot=spots, value=st.integers(1, 2))
    def paint(self, spot, value):
        if self.here.strokes[spot] == 0:
            self.undoable[self.project.shown] = []
            self.project.accepts.clear()
            self.here.strokes[spot], self.here.edits[spot] = value, 0
            paint(self.project, spot, value)

    @rule(number=numbers)
    def solve(self, number):
        self.here.candidates = solve(self.project, number)
        self.pick(number % 3)

    def pick(self, index):
        self.project.pick(index)
        self.here.current = index

    @precondition(lambda self: self.here.candidates is not None)
    @rule(spot=spots)
    def edit(self, spot):
        work, painted = self.project.work, self.here.shown
        painted[spot] = self.here.edits[spot] = 3
        self.project.put(with_edits(work, Version.of(work, work.current), painted))

    @precondition(lambda self: (found := self.project.work.candidates) and not found.is_stale)
    @rule(as_object=st.booleans())
    def accept(self, as_object):
        here, work = self.here, self.project.work
        before = replace(here, strokes=here.strokes.copy(), edits=here.edits.copy())
        classes, solved = accepting.classes_on_show(work, 1, np.dtype("u1"))
        free = (here.shown != 1) & (here.objects == 0)
        if as_object and free.any():
            self.project.accept(accepting.as_next_object(work, classes))
            here.objects = np.where(free, here.objects.max() + 1, here.objects)
            here.strokes, here.edits, here.candidates = blank(), blank(), None
            self.undoable[work.id] = [*self.undoable.get(work.id, []), before]
        elif not np.array_equal(labels := here.shown * (here.shown != 1), here.classes):
            self.project.accept(accepting.as_classes(work, classes, solved))
            here.classes = labels
            self.undoable[work.id] = [*self.undoable.get(work.id, []), before]

    @precondition(lambda self: self.undoable.get(self.project.shown))
    @rule()
    def undo(self):
        before, here = self.undoable[self.project.shown].pop(), self.here
        self.project.undo_accept()
        if not np.array_equal(before.objects, here.objects):
            here.strokes, here.edits = before.strokes, np.maximum(before.edits, here.edits)
            here.candidates, here.current = before.candidates, before.current
        here.classes, here.objects = before.classes, before.objects

    @rule(number=numbers)
    def switch(self, number):
        for picture in self.project.work.pictures:
            picture.pixels.close()
        self.project.show(list(self.expected)[number % len(self.expected)])

    @precondition(lambda self: len(self.expected) > 1)
    @rule()
    def delete(self):
        del self.expected[self.project.shown]
        self.project.remove(self.project.shown)

    @rule()
    def save(self):
        write_project(self.folder / "work.divmbest", self.project.snapshot())
        self.project.mark_saved(self.project.revision)

    @rule()
    def move_and_reopen(self):
        self.save()
        self.recovery.close()
        self.folder = self.folder.rename(self.folder.with_name(self.folder.name + "+"))
        self.start()
        assert not self.recovery.leftovers()
        self.recovery.switch_to(read_project(self.folder / "work.divmbest"))

    @precondition(lambda self: self.project.is_unsaved)
    @rule()
    def kill(self):
        """The disk is left as it was a moment after the last change, and no lock is held."""
        self.recovery.flush()
        shutil.copytree(self.top / "recovery", self.top / "at the kill")
        self.recovery.close()
        shutil.rmtree(self.top / "recovery")
        (self.top / "at the kill").rename(self.top / "recovery")
        self.start()
        (leftover,) = self.recovery.leftovers()
        self.recovery.restore(leftover)

    @invariant()
    def nothing_is_lost(self):
        assert list(self.project.images) == list(self.expected)
        for image, expected in self.expected.items():
            work = self.project.images[image]
            assert work.pictures[0].pixels.open()
            found = {"pixels": work.pictures[0].pixels.levels[0]}
            found |= {"strokes": work.strokes.write(blank()), "edits": work.edits.write(blank())}
            for name, kind in (("classes", CLASSES), ("objects", OBJECTS)):
                found[name] = result.labels.array if (result := work.accepted(kind)) else blank()
            assert (work.candidates is None) == (expected.candidates is None)
            if work.candidates:
                found["shown"] = shown(work)
                found["candidates"] = [labels.array for labels in work.candidates.labels]
            for name, labels in found.items():
                assert np.array_equal(labels, getattr(expected, name)), name


TestSitting = seed(12)(Sitting).TestCase
TestSitting.settings = settings(
    max_examples=30, stateful_step_count=40, deadline=None, database=None
)


tools = st.sampled_from(["split", "join", "delete", "add", "take", "paint"])


class Counting(Sitting):
    """The same with separate objects. `steps` has an image's objects before and after each edit."""

    def __init__(self):
        self.steps, self.edits, self.undone, self.least, self.census = {}, {}, {}, None, None
        super().__init__()

    def follow(self):
        """The objects on show before any filter, from a census that lasts as the widget's does."""
        work = self.project.work
        if self.census is None or not self.census.is_of(work, SCENE):
            self.census = Census(work, SCENE)
        return objects_on_show(self.census, work)

    def start_steps(self):
        self.steps[self.project.shown] = [self.follow()]

    @initialize()
    def begin(self):
        self.open(in_file=True)

    @rule(in_file=st.booleans())
    def open(self, in_file):
        super().open(in_file)
        self.edits[self.project.shown], self.undone[self.project.shown] = [], []
        self.solve(0)

    @rule(number=numbers)
    def solve(self, number):
        seeds = np.random.default_rng(number).integers(0, 7, (3, 3, 2))
        found = np.array([in_order(one.repeat(2, 0).repeat(3, 1)[:5])[0] for one in seeds])
        separation = Separation(found, [np.full(7, 2)] * 3, list("abc"))
        labels = np.ones((1, *SHAPE), np.uint8)
        result = SimpleNamespace(labels=labels, separation=separation, classes=[1, 2])
        self.project.set_result(result)
        self.here.candidates = labels.repeat(3, 0)
        self.pick(number % 3)
        self.start_steps()

    @rule(tool=tools, line=st.lists(spots, min_size=1, max_size=3))
    def edit(self, tool, line):
        work, before = self.project.work, self.follow()
        if tool == "paint":
            painted = before.copy()
            painted[*np.transpose(line)] = before.max() + 1
            (edit,) = self.census.painted(work.current, painted, 2)
        elif not (edit := self.census.edit(tool, work.current, np.array(line, float), 2)):
            return
        self.project.put(with_object_edit(work, edit))
        self.edits[work.id].append(edit)
        self.undone[work.id].clear()
        self.steps[work.id].append(after := self.follow())
        touched = np.zeros(SHAPE, bool)
        touched[edit.box] = edit.patch != UNTOUCHED
        others = (before > 0) & ~np.isin(before, before[touched])
        assert np.array_equal(after[others], before[others])

    @precondition(lambda self: self.edits[self.project.shown])
    @rule()
    def undo(self):
        image = self.project.shown
        self.project.put(with_edit_undone(self.project.work))
        self.undone[image].append(self.edits[image].pop())
        self.steps[image].pop()
        if not self.steps[image]:  # The edit was made before the last solve.
            self.start_steps()

    @precondition(lambda self: self.undone[self.project.shown])
    @rule()
    def redo(self):
        image = self.project.shown
        self.project.put(with_edit_redone(self.project.work))
        self.edits[image].append(self.undone[image].pop())
        self.steps[image].append(self.follow())

    @rule(least=st.none() | st.integers(1, 7))
    def filter(self, least):
        self.project.set_filter(Filter("size", least))
        self.least = least

    @precondition(lambda self: not self.project.work.candidates.is_stale)
    @rule()
    def accept(self):
        work, objects = self.project.work, self.filtered(self.follow())
        classes, solved = accepting.classes_on_show(work, 1, np.dtype("u1"), 2 * (objects > 0))
        self.project.accept(accepting.as_instances(work, objects, classes, solved)[0])
        self.here.objects = objects

    def filtered(self, objects):
        return objects * (np.bincount(objects.ravel()) >= (self.least or 0))[objects]

    @invariant()
    def no_edit_is_lost(self):
        for image in self.expected:
            work = self.project.images[image]
            census = Census(work, SCENE)
            objects = objects_on_show(census, work)
            assert np.array_equal(in_order(objects)[0], in_order(self.steps[image][-1])[0])
            assert len(work.object_edits) == len(self.edits[image])
            for edit, tally in product(self.edits[image][-1:], census.tallies):
                written = edit.patch != UNTOUCHED
                left = tally.shown[edit.box][written]
                assert np.array_equal(in_order(left)[0], in_order(edit.patch[written])[0])

    @invariant()
    def the_table_is_that_of_the_filtered_objects(self):
        work, objects = self.project.work, self.filtered(self.follow())
        assert np.array_equal(objects_on_show(self.census, work, self.project.filters), objects)
        rows = self.census.tallies[work.current].rows()
        labels, sizes = np.unique(objects[objects > 0], return_counts=True)
        assert (rows["label"].tolist(), rows["size"].tolist()) == (labels.tolist(), sizes.tolist())


def objects_on_show(census, work, filters=()):
    census.follow(work, filters)
    tally = census.tallies[work.current]
    tally.take(tally.measuring(census.last + 1)(None))
    census.follow(work, filters)
    return tally.shown.copy()


TestCounting = seed(15)(Counting).TestCase
TestCounting.settings = settings(TestSitting.settings, max_examples=15, phases=[Phase.generate])


def started():
    project = Project()
    recovery = Recovery(project)
    add_image(project, blank())
    paint(project, (1, 2), 2)
    return project, recovery


def test_work_outlasts_a_real_kill_and_is_offered_only_then(recovery_folder):
    script = "from gui.test_state import started; kept = started(); input()"
    tests = Path(__file__).parents[1]
    recovery = Recovery(project := Project())
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tests, stdin=subprocess.PIPE
    ) as other:
        while not list(recovery_folder.glob("*/header.json")):
            assert other.poll() is None
            time.sleep(0.05)
        assert not recovery.leftovers()
        other.kill()
    (leftover,) = recovery.leftovers()
    if os.name == "posix":
        assert stat.S_IMODE(leftover.folder.stat().st_mode) == 0o700
    recovery.restore(leftover)
    assert project.work.strokes.write(blank())[1, 2] == 2
    with pytest.raises(ValueError, match="Another napari"):
        Recovery(Project()).restore(leftover)
    project.mark_saved(project.revision)
    recovery.flush()
    assert not list(recovery_folder.iterdir())


def test_only_old_leftovers_beyond_the_newest_ten_are_deleted(recovery_folder):
    for _ in range(13):
        started()[1].close()
    for header in list(recovery_folder.glob("*/header.json"))[:2]:
        os.utime(header, (0, 0))
    assert len(Recovery(Project()).leftovers()) == len(list(recovery_folder.iterdir())) == 11


def test_undoing_a_stroke_gives_back_the_answer_that_the_earlier_ones_corrected():
    project = Project()
    add_image(project, blank())
    first = solve(project, 0)
    project.pick(1)
    paint(project, (0, 0), 1)
    second = solve(project, 1)
    paint(project, (3, 3), 2)
    np.testing.assert_array_equal(project.previous.array, second[1])
    solve(project, 2)
    paint(project, (3, 3), 0)
    np.testing.assert_array_equal(project.previous.array, first[1])


def test_a_class_that_another_image_uses_is_not_removed():
    project = Project()
    add_image(project, blank())
    paint(project, (0, 0), 3)
    add_image(project, blank())
    with pytest.raises(ValueError, match="also used"):
        project.remove_class(3)


def test_strokes_are_saved_whatever_the_name_and_though_the_pixels_are_unreadable(tmp_path):
    import dask.array

    def gone(block):
        raise OSError("the disk is gone")

    project = Project()
    add_image(project, dask.array.zeros(SHAPE).map_blocks(gone, meta=blank()))
    project.update(name="caf\udce9 <b>")
    paint(project, (1, 2), 2)
    assert write_project(tmp_path / "work.divmbest", project.snapshot()) == ["image"]
    (work,) = read_project(tmp_path / "work.divmbest").images
    assert (work.name, work.strokes) == (project.work.name, project.work.strokes)


def test_a_project_never_replaces_a_folder(tmp_path):
    (tmp_path / "work.divmbest").mkdir()
    with pytest.raises(ValueError, match="folder"):
        write_project(tmp_path / "work.divmbest", Project().snapshot())


def test_the_state_needs_no_qt_and_no_napari():
    script = (
        "import sys, napari_divmbest.gui.state.recovery;"
        "sys.exit(bool({'qtpy', 'napari'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
