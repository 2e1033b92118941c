"""The step in which a region is corrected: by a stroke, or with parts of other candidates."""

from ..comparing import Comparison
from ..editor import Editor
from ..state.objects import has_objects
from .parts import add, label
from .steps import Step


class MixStep(Step):
    def __init__(self, editor: Editor, comparison: Comparison) -> None:
        super().__init__(editor, "Correct")
        self.comparison = comparison
        self.suggest = self.button(
            "Where next?",
            "Go to the most disputed place, where a stroke would settle most",
            comparison.suggest_stroke,
        )
        self.mix = self.toggle(
            "Mix",
            "Click a disputed region to cycle only that region through the candidates",
            comparison.set_mixing,
        )
        self.unmix = self.button(
            "Unmix", "Drop all mixes, and all edits made by hand", comparison.drop_corrections
        )
        add(self.heading, self.suggest, self.mix, self.unmix)
        how = "Paint on a mistake, or mix parts of the candidates."
        add(self.column, label(how, name="faint", wrap=True))
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        work = self.project.work
        self.suggest.setEnabled(work.candidates is not None)
        self.mix.setEnabled(work.candidates is not None and not has_objects(work))
        self.mix.setChecked(self.comparison.is_mixing)
        self.unmix.setEnabled(bool(work.mixes or work.edits or work.object_edits))
