"""The state of a folder under review, with no window."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gui import test_state as state
from hypothesis import seed
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from napari_divmbest.gui.state import review
from napari_divmbest.gui.state.project import Project
from napari_divmbest.io.finding import Found
from napari_divmbest.io.project.packed import Packed
from napari_divmbest.io.project.records import Listing


def found(path):
    return Found(path, Path(path.name), name=Path(path.stem))


class Review(state.Sitting):
    """The same user also lists files, teaches, looks at predictions and excludes images."""

    def __init__(self):
        super().__init__()
        self.model, self.pattern, self.excluded, self.names = None, "", set(), {}

    @rule()
    def list_and_show(self):
        self.count += 1
        np.save(file := self.folder / f"{self.count}.npy", pixels := state.blank() + self.count)
        (image,) = review.list_images(self.project, [found(file)])
        assert review.list_images(self.project, [found(file)]) == [image]
        opened = Project()
        state.add_image(opened, pixels, file)
        self.project.show(image)
        self.project.update(pictures=opened.work.pictures, grid=opened.work.grid, incidental=True)
        self.expected[image], self.names[image] = state.Expected(pixels), str(self.count)

    @precondition(lambda self: self.model is not None and self.project.shown in self.names)
    @rule(number=state.numbers)
    def predict(self, number):
        self.solve(number)
        self.project.update(is_predicted=True, incidental=True)

    @rule(number=state.numbers)
    def teach(self, number):
        self.model = np.array([number])
        review.take_model(self.project, Packed(self.model), output=self.folder / "results")
        for work in map(self.project.images.get, self.names.keys() & self.expected.keys()):
            assert work.candidates is None or work.is_touched

    @rule()
    def exclude(self):
        self.excluded ^= {self.project.shown}
        self.project.update(is_excluded=self.project.shown in self.excluded)

    @rule(pattern=st.sampled_from(["", "{well}_*", "{µ}/*"]))
    def type_a_pattern(self, pattern):
        self.pattern = pattern
        self.project.change_batch(pattern=pattern)

    @invariant()
    def nothing_is_lost(self):
        """Only candidates that the user has left alone may go."""
        batch, works = self.project.batch, self.project.images
        for image in self.names.keys() & self.expected.keys():
            expected = self.expected[image]
            if not (expected.strokes.any() or expected.edits.any() or expected.current):
                expected.candidates = works[image].candidates and expected.candidates
            assert works[image].listing.name == self.names[image]
            assert works[image].file == self.folder / f"{self.names[image]}.npy"
        super().nothing_is_lost()
        assert {i for i in works if works[i].is_excluded} == self.excluded & works.keys()
        assert not self.excluded & {work.id for work in review.teachers(works.values())}
        assert batch.pattern == self.pattern
        if self.model is not None:
            assert (batch.model.array, batch.output) == (self.model, self.folder / "results")


TestReview = seed(16)(Review).TestCase
TestReview.settings = state.TestSitting.settings


def test_a_further_folder_never_takes_the_names_of_the_first(tmp_path):
    project = Project()
    for folder in ("monday/plate", "tuesday/plate", "friday/plate"):
        review.list_images(project, [found(tmp_path / folder / "A1.tif")])
    names = [work.listing.name for work in project.images.values()]
    assert names == ["A1", "plate/A1", "friday/plate/A1"]
    assert len(review.to_be_written(project.images.values())) == 3


def test_work_on_a_listed_file_that_was_also_dragged_in_takes_its_place(tmp_path):
    project = Project()
    review.list_images(project, [found(tmp_path / "A1.tif")])
    image = state.add_image(project, state.blank(), tmp_path / "A1.tif")
    state.paint(project, (0, 0), 2)
    review.list_opened(project)
    assert (list(project.images), project.work.listing.name) == ([image], "A1")


def test_every_painted_image_teaches_however_many_were_accepted():
    project = Project()
    for number in range(60):
        state.add_image(project, state.blank())
        state.solve(project, number)
        project.pick(1)
    state.paint(project, (0, 0), 2)
    teachers = review.teachers(project.images.values())
    assert (teachers[0].id, len(teachers)) == (project.shown, 24)
    assert not review.teachers([replace(project.work, is_excluded=True)])


@pytest.mark.parametrize("name", ["", "../a", "/tmp/a", "a/../../b"])
def test_a_project_cannot_send_results_out_of_their_folder(name):
    with pytest.raises(ValueError, match="damaged"):
        Listing("a.tif", name)
