"""`divmbest segment`."""

import os
from argparse import Namespace
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ..io.images import read_image
from ..io.labels import check_label_path, holds_one_candidate, write_labels
from ..io.legend import Legend
from ..jobs.blocks import apply_blockwise
from ..jobs.choices import check_background, check_candidate, describe_model, without_background
from ..jobs.tasks import connected
from ..jobs.unfinished import Unfinished
from ..memory import usable_memory
from ..outputs import Output, Record, check_spares_inputs, claim
from ..segmentation.axes import shape_text
from ..segmentation.learning import LEARNING_BYTES, learn
from ..segmentation.model import Model
from ..segmentation.result import Segmentation
from ..segmentation.segmenter import Progress
from ..segmentation.series import SeriesSegmenter, frame_memory, series_memory
from ..segmentation.stack import Stack
from ..settings import MOST_CLASSES, Settings
from .arguments import check_object_classes, class_names, settings_from
from .console import Console
from .inputs import Scribbled, read_scribbled


@dataclass(frozen=True)
class _Solved:
    """`labels` always has an axis of candidates. `facts` describes each for the summary."""

    model: Model
    labels: Stack
    facts: list[dict[str, Any]]
    notes: list[str]
    result: Segmentation | None = None
    blocks: dict[str, Any] | None = None


def run(arguments: Namespace, cancel: Event) -> int:
    console, settings = Console(arguments), settings_from(arguments)
    wanted = {
        "segmented": arguments.output,
        "model": arguments.model,
        "contact sheet": arguments.contact_sheet,
        "table": arguments.table,
        "summary": console.summary_file,
    }
    paths = {kind: path for kind, path in wanted.items() if path}
    _check_outputs(arguments, settings, paths.values())
    if arguments.quiet:  # The library of the deep features draws its own bars.
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    inputs = read_scribbled(arguments, cancel)
    details = {"image": inputs.image.name, "level": inputs.level, "settings": asdict(settings)}
    with ExitStack() as held:
        outputs = {
            kind: held.enter_context(
                claim(path, Record(kind, inputs.source, details), overwrite=arguments.overwrite)
            )
            for kind, path in paths.items()
        }
        _segment(arguments, console, inputs, settings, outputs, cancel)
    return 0


def _segment(
    arguments: Namespace,
    console: Console,
    inputs: Scribbled,
    settings: Settings,
    outputs: dict[str, Output],
    cancel: Event,
) -> None:
    console.note(inputs.notes)
    check_label_path(arguments.output, inputs.image)
    in_blocks = _needs_blocks(arguments, inputs.image, settings, classes=2)
    classes = np.unique(inputs.marks.values)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"{arguments.scribbles} holds {len(classes):,} different values, and the limit is "
            f"{MOST_CLASSES} classes. Is it the image? Scribbles come after the image."
        )
    if inputs.scores is None and len(classes):
        check_background(classes, arguments.background)
        class_names(classes.tolist(), arguments.class_names)
        if settings.objects and len(classes) > 1:
            check_object_classes(classes.tolist(), settings.border, arguments.background)
    count = max(len(classes), inputs.scores.length("C") if inputs.scores else 0)
    in_blocks = in_blocks or _needs_blocks(arguments, inputs.image, settings, count)
    if in_blocks and arguments.table:
        raise ValueError("--table needs labels that fit in memory: choose a --region or a --level.")
    solve = _solve_in_blocks if in_blocks else _solve_whole
    with console.progress() as progress:
        solved = solve(arguments, inputs, settings, outputs["segmented"], cancel, progress)
    names = dict(_legend(arguments, inputs, solved.model).names)
    if arguments.model:
        named = replace(solved.model, channel_names=tuple(inputs.image.channel_names))
        replace(named, class_names=names, source=inputs.source).save(outputs["model"])
    if arguments.contact_sheet:
        from ..io.contact_sheet import write_contact_sheet

        captions = [f"{one['number']}  {one['name']}" for one in solved.facts]
        labels = replace(solved.labels, channel_names=captions)
        pens = {value: inputs.legend.colours.get(value) for value in solved.model.classes.tolist()}
        shown = inputs.image, labels, pens, inputs.marks
        write_contact_sheet(outputs["contact sheet"], *shown, are_objects=settings.objects)
    if arguments.table:
        from ..jobs.tables import write_candidates_table

        numbers = [fact["number"] - 1 for fact in solved.facts]
        assert solved.result
        write_candidates_table(
            outputs["table"], inputs.image, solved.result, numbers, names, arguments.background
        )
    console.note(solved.notes)
    _report(console, arguments, inputs, settings, solved, outputs.get("summary"))


def _check_outputs(arguments: Namespace, settings: Settings, paths: Collection[Path]) -> None:
    """Find what would go wrong with the outputs now, before the work."""
    check_label_path(arguments.output)
    if arguments.candidate:
        check_candidate(settings.m, arguments.candidate - 1)
    elif holds_one_candidate(arguments.output) and settings.m > 1:
        raise ValueError(
            f"{arguments.output} holds one candidate: choose it with --candidate, or write a .tif."
        )
    if arguments.contact_sheet and arguments.contact_sheet.suffix.lower() != ".png":
        raise ValueError(f"The contact sheet is a PNG: end {arguments.contact_sheet} in .png.")
    inputs = [arguments.image, arguments.scribbles, arguments.scores, *arguments.channel]
    for path in paths:
        check_spares_inputs(path, filter(None, inputs))
    for first, second in permutations(paths, 2):
        if second.resolve().is_relative_to(first.resolve()):
            raise ValueError(f"{second} would be written over {first}: name another path.")


def _needs_blocks(arguments: Namespace, image: Stack, settings: Settings, classes: int) -> bool:
    is_zarr = arguments.output.suffix.lower() == ".zarr"
    if arguments.block or arguments.scheduler:
        if not is_zarr:
            raise ValueError("--block and --scheduler write OME-Zarr: end the output in .ome.zarr.")
        return True
    need = frame_memory(image, classes, settings) + series_memory(image, settings)
    usable = usable_memory(arguments.memory)
    if need > usable and not is_zarr:
        raise MemoryError(
            f"{image.name} ({shape_text(image.shape)}) needs about {need / 1e9:.2g} GB in one "
            f"piece, and {usable / 1e9:.2g} GB may be used. End the output in .ome.zarr to solve "
            "it block by block, or choose a --region or a coarser --level."
        )
    return need > usable


def _solve_whole(
    arguments: Namespace,
    inputs: Scribbled,
    settings: Settings,
    output: Output,
    cancel: Event,
    progress: Progress,
) -> _Solved:
    image = inputs.image
    result = SeriesSegmenter(image).segment(
        inputs.marks.dense(image.label_shape),
        settings,
        scores=inputs.scores.pixels if inputs.scores else None,
        cancel=cancel,
        progress=progress,
    )
    check_background(result.classes, arguments.background)
    facts = _facts(arguments, result)
    chosen = slice(facts[0]["number"] - 1, facts[-1]["number"])
    if result.objects is None:
        for fact, candidate in zip(facts, result.labels[chosen], strict=True):
            counts = {int(value): np.count_nonzero(candidate == value) for value in result.classes}
            fact |= {"pixels": {value: int(count) for value, count in counts.items()}}
            fact |= {"energy": float(result.energies[fact["number"] - 1])}
        labels = without_background(result.labels[chosen], arguments.background)
    else:
        labels = result.objects[chosen]
        for fact, candidate in zip(facts, labels, strict=True):
            fact |= {"objects": int(np.count_nonzero(np.unique(candidate)))}
    names, like = [fact["name"] for fact in facts], inputs.output_like
    stored = labels.reshape(-1, *like.label_shape)
    output = output.noting(describe_model(result.model))
    legend = _legend(arguments, inputs, result.model)
    legend = Legend(are_objects=True) if settings.objects else legend
    if arguments.candidate:
        write_labels(output, stored[0], like, notes=result.notes, legend=legend)
    else:
        write_labels(output, stored, like, names, result.notes, legend=legend)
    Unfinished.beside(output).discard()
    stack = image.labelled(labels, names)
    return _Solved(result.model, stack, facts, result.notes, result)


def _solve_in_blocks(
    arguments: Namespace,
    inputs: Scribbled,
    settings: Settings,
    output: Output,
    cancel: Event,
    progress: Progress,
) -> _Solved:
    with connected(arguments.scheduler) as client:
        result = learn(
            inputs.image,
            inputs.marks,
            settings,
            scores=inputs.scores,
            memory=arguments.memory or LEARNING_BYTES,
            cancel=cancel,
            progress=lambda fraction, text: progress(0, text),
        )
        model, facts, notes = result.model, _facts(arguments, result), result.notes
        del result  # The blocks need its memory.
        report = apply_blockwise(
            model,
            inputs.image,
            output,
            candidate=arguments.candidate and arguments.candidate - 1,
            marks=inputs.marks,
            scores=inputs.scores,
            background=arguments.background,
            legend=_legend(arguments, inputs, model),
            block=arguments.block,
            memory=arguments.memory,
            client=client,
            cancel=cancel,
            progress=progress,
        )
    labels = read_image(arguments.output).with_axis("C")
    blocks = {"count": report.blocks, "resumed": report.resumed, "shape": report.block_shape}
    blocks["approximate"] = report.approximate
    return _Solved(model, labels, facts, [*notes, *report.notes], blocks=blocks)


def _legend(arguments: Namespace, inputs: Scribbled, model: Model) -> Legend:
    names = class_names(model.classes.tolist(), arguments.class_names)
    return replace(inputs.legend, names=names or inputs.legend.names)


def _facts(arguments: Namespace, result: Segmentation) -> list[dict[str, Any]]:
    """What is known of each candidate that is to be written."""
    described = zip(result.names, result.readings, result.model.transfers, strict=True)
    facts: list[dict[str, Any]] = [
        {"number": number, "name": name, "reading": reading, "transfers": transfers}
        for number, (name, reading, transfers) in enumerate(described, 1)
    ]
    if result.model.splitter:
        names = enumerate(result.model.object_names, 1)
        facts = [{"number": number, "name": name, "transfers": True} for number, name in names]
    if arguments.candidate:
        check_candidate(len(facts), arguments.candidate - 1)
        return [facts[arguments.candidate - 1]]
    return facts


def _report(
    console: Console,
    arguments: Namespace,
    inputs: Scribbled,
    settings: Settings,
    solved: _Solved,
    summary: Output | None,
) -> None:
    image, classes = inputs.image, solved.model.classes.tolist()
    unit = "micrometer" if image.has_physical_size else None
    size = " x ".join(f"{step:.4g}" for step in image.spacing or ())
    size = size and f", pixels of {size}{' um' if unit else ''}"
    console.say(f"{image.name}: {image.axes} {shape_text(image.shape)}{size}")
    if inputs.legend.colours:
        console.say(
            "classes: " + ", ".join(f"{n} is {pen}" for n, pen in inputs.legend.colours.items())
        )
    width = max(len(fact["name"]) for fact in solved.facts)
    for fact in solved.facts:
        pixels = fact.get("pixels", {})
        shares = (f"{value}: {n / sum(pixels.values()):6.1%}" for value, n in pixels.items())
        line = f"candidate {fact['number']}  {fact['name']:{width}}   {'   '.join(shares)}"
        console.say(line + f"{fact['objects']} objects" if "objects" in fact else line.rstrip())
    place = dict(
        zip(
            image.label_axes.lower(),
            (solved.result and solved.result.next_stroke) or (),
            strict=False,
        )
    )
    if place:
        where = ", ".join(f"{role}={index}" for role, index in place.items())
        console.say(f"A further stroke would settle most at {where}.")
    console.say(f"Wrote {arguments.output}.")
    console.summarise(
        {
            "image": {"path": arguments.image, "axes": image.axes, "shape": image.shape}
            | {"level": inputs.level, "spacing": image.spacing, "unit": unit},
            "output": arguments.output,
            "settings": asdict(settings),
            "classes": [{"value": c, "colour": inputs.legend.colours.get(c)} for c in classes],
            "background": arguments.background,
            "candidates": solved.facts,
            "next_stroke": place or None,
            "approximate": bool(solved.blocks and solved.blocks["approximate"]),
            "blocks": solved.blocks,
        },
        summary,
    )
