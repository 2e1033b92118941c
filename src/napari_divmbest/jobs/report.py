"""One HTML file that shows an experiment, and needs neither a network nor scripts."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from math import floor, log10

import numpy as np

from ..io.finding import by_number
from ..io.overlays import class_colours
from ..objects.measuring import heading
from ..outputs import Output
from .experiment import Experiment
from .figures import FIGURES
from .results import ImageResult

_MOST_CLASSES_PLOTTED = 8
_MOST_TICKS = 5


@dataclass(frozen=True)
class _Dot:
    """An image's figure and its range: their means, if it has several time points."""

    title: str
    value: float
    low: float
    high: float
    is_reviewed: bool


@dataclass(frozen=True)
class _Plot:
    title: str
    colour: str
    conditions: dict[str, list[_Dot]]

    @property
    def ticks(self) -> list[float]:
        """Round numbers from 0 to past the highest."""
        top = max(dot.high for dots in self.conditions.values() for dot in dots) or 1
        power = 10.0 ** floor(log10(top / _MOST_TICKS))
        step = next(power * n for n in (1, 2, 5, 10, 20) if power * n * _MOST_TICKS >= top)
        return [step * index for index in range(int(np.ceil(top / step - 1e-9)) + 1)]

    def median(self, condition: str) -> float:
        return float(np.median([dot.value for dot in self.conditions[condition]]))


def write_report(output: Output, experiment: Experiment) -> None:
    from jinja2 import Environment, StrictUndefined

    options = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    options.filters["figure"] = _figure_text
    template = options.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    results, colours = experiment.results, class_colours(experiment.class_names)
    shown = [result for result in results if result.labels]
    backgrounds = {result.background for result in shown}
    classes = [value for value in experiment.class_names if {value} != backgrounds]
    page = template.stream(
        experiment=experiment,
        title=experiment.folder.resolve().name,
        counts=Counter(result.status for result in results),
        left_out=[result for result in results if not result.labels],
        shown=sorted(shown, key=lambda one: 1 if one.doubt is None else -one.doubt),
        picture=lambda result: b64encode(result.thumbnail(experiment.folder)).decode(),
        colours={value: colours[value] for value in classes},
        dot=_dot,
        plots=[
            _Plot(title, colours[value], conditions)
            for value in classes[:_MOST_CLASSES_PLOTTED]
            for title, conditions in _dots_by_title(experiment, value)
        ],
    )
    with output.writing() as draft, draft.open("wb") as file:
        page.dump(file, "utf-8", "replace")


def _dot(result: ImageResult, value: int, figure: str) -> _Dot | None:
    known = [one.figures[figure] for one in result.times if figure in one.figures]
    if value not in result.classes or not known:
        return None
    numbers = np.mean([by_class[result.classes.index(value)] for by_class in known], 0)
    numbers = numbers * (100 if figure == "fraction" else 1)
    is_reviewed = result.status == "reviewed"
    return _Dot(result.title, numbers[0], numbers.min(), numbers.max(), is_reviewed)


def _dots_by_title(
    experiment: Experiment, value: int
) -> Iterator[tuple[str, dict[str, list[_Dot]]]]:
    for figure in FIGURES:
        plots: dict[str, dict[str, list[_Dot]]] = defaultdict(lambda: defaultdict(list))
        for result in experiment.results:
            if dot := _dot(result, value, figure):
                what = heading(figure, result.unit, result.ndim).replace("fraction", "fraction (%)")
                title = f"{experiment.class_names[value]}: {what}"
                plots[title][experiment.condition(result)].append(dot)
        yield from (
            (title, {name: dots[name] for name in sorted(dots, key=by_number)})
            for title, dots in plots.items()
        )


def _figure_text(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
