"""What the user came to do, and going from one job to another without losing work."""

from dataclasses import replace
from enum import Enum

from ...io.project.records import Work
from .project import Project


class Job(Enum):
    REGION = "Cut out a region"
    COUNT = "Count objects"
    FOLDER = "Run a folder"


def job_of(project: Project) -> Job:
    if project.batch.is_open:
        return Job.FOLDER
    return Job.COUNT if project.settings.objects else Job.REGION


class JobSwitch:
    """Regions and objects need candidates of their own, so those of the other kind wait here."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._waiting: dict[str, Work] = {}
        self._made_with: object = None

    def choose(self, job: Job) -> None:
        """A folder goes on counting, or not, whatever another job did in the meantime."""
        project, batch = self.project, self.project.batch
        if job is Job.FOLDER:
            if batch.objects is not None:
                self.set_counting(batch.objects)
            project.change_batch(is_open=True, objects=None)
            return
        if batch.is_open:
            is_begun = batch.root is not None or batch.model is not None
            project.change_batch(
                is_open=False, objects=project.settings.objects if is_begun else None
            )
        self.set_counting(job is Job.COUNT)

    def set_counting(self, on: bool) -> None:
        project = self.project
        if on == project.settings.objects:
            return
        waiting, made_with = self._waiting, self._made_with
        self._waiting = {image: work for image, work in project.images.items() if work.candidates}
        self._made_with = project.settings, project.classes.background
        with project.changed.blocked():
            project.change_settings(objects=on)
            if made_with == (project.settings, project.classes.background):
                for image in waiting.keys() & project.images.keys():
                    self._bring_back(waiting[image])
        project.changed.emit()

    def _bring_back(self, left: Work) -> None:
        """Each change of strokes, region or channels gives a work a new history."""
        work, candidates = self.project.images[left.id], left.candidates
        if candidates is None or work.history is not left.history or work.grid != left.grid:
            return
        if work.id != self.project.shown:  # a solve holds on to the whole image and its evidence
            candidates = replace(candidates, result=None)
        work = replace(work, current=left.current, preferred=left.preferred, picks=left.picks)
        self.project.put(replace(work, candidates=candidates))
