"""`divmbest apply`."""

import sys
from argparse import Namespace
from dataclasses import asdict
from itertools import starmap
from pathlib import Path
from threading import Event

from ..errors import describe, parameters_of
from ..io.finding import find_images, place_of
from ..io.images import is_image
from ..jobs.batch import EXCLUDED, Review, apply_batch
from ..jobs.patterns import NameList, NamePattern
from ..jobs.tables import TABLE_NAMES, write_tables
from ..objects.filters import Filter
from ..outputs import Output, OutputExists, Record, claim
from ..reuse import keep_freed_memory
from ..segmentation.fingerprints import fingerprint
from ..segmentation.model import Model
from .arguments import check_object_classes, class_names, with_options
from .console import Console

SOME_FAILED = 1


def run(arguments: Namespace, cancel: Event) -> int:
    console = Console(arguments)
    if is_image(arguments.model):
        raise ValueError(f"{arguments.model} is an image: name the model first, then the images.")
    if not (summary := console.summary_file):
        return _apply(arguments, console, None, cancel)
    # The same folders, wherever they are moved together and whatever has been added to them.
    places = [place_of(path, summary.parent) for path in arguments.inputs]
    record = Record("batch summary", fingerprint(sorted(places)))
    inputs = [arguments.model, *filter(is_image, arguments.inputs)]
    tables = {(arguments.output / name).resolve() for name in TABLE_NAMES.values()}
    if summary.resolve() in tables and not arguments.no_tables:
        raise ValueError(f"A table would be written over {summary}: name another path.")
    if arguments.output.resolve().is_relative_to(summary.resolve()):
        raise ValueError(f"{summary} is the folder for the labels: name another path.")
    if is_image(summary):  # It may be one of those in a folder.
        raise ValueError(f"The summary is JSON, not an image: name another path than {summary}.")
    with claim(summary, record, overwrite=arguments.overwrite, inputs=inputs) as output:
        return _apply(arguments, console, output, cancel)


def _apply(arguments: Namespace, console: Console, summary: Output | None, cancel: Event) -> int:
    keep_freed_memory()
    model = Model.load(arguments.model)
    if arguments.keep:
        if not model.splitter:
            raise ValueError("--keep needs a model that was taught with --objects.")
        model = model.with_filters(starmap(Filter, arguments.keep), model.filter_channels)
    names = class_names(model.classes.tolist(), arguments.class_names) or model.class_names
    if model.splitter:
        check_object_classes(model.classes.tolist(), 0, arguments.background)
    if arguments.pattern:
        NamePattern.parse(arguments.pattern)
    review = None if arguments.exclude is None else _excluding(arguments, console)
    with console.progress() as progress:
        report = apply_batch(
            model.transferable() if arguments.stroke_free else model,
            arguments.inputs,
            arguments.output,
            candidate=arguments.candidate and arguments.candidate - 1,
            axes=arguments.axes,
            spacing=arguments.spacing,
            channels=arguments.channels,
            level=arguments.level or 0,
            background=arguments.background,
            format=arguments.format,
            class_names=names,
            measure=not arguments.no_tables,
            review=review,
            resume=arguments.resume,
            overwrite=arguments.overwrite,
            block=arguments.block,
            memory=arguments.memory,
            client=arguments.scheduler,
            processes=True,
            cancel=cancel,
            progress=progress,
        )
    console.note(report.notes)
    files = [asdict(file) for file in report.files]
    for file, facts in zip(report.files, files, strict=True):
        facts["message"] = with_options(file.message, facts.pop("parameters"), arguments)
        if file.status == "failed":
            print(f"failed: {file.title}: {facts['message']}", file=sys.stderr)
    console.say(report.headline)
    tables = {} if arguments.no_tables else _tables(arguments, console, names)
    console.summarise(
        {
            "model": arguments.model,
            "candidate": {"number": report.candidate + 1, "name": report.name},
            "failed": len(report.failed),
            "files": files,
            "tables": tables or None,
        },
        summary,
    )
    return SOME_FAILED if report.failed or tables is None else 0


def _excluding(arguments: Namespace, console: Console) -> Review:
    """A name that fits nothing is no error, since a job may have only a share of the files."""
    names = NameList(arguments.exclude)
    images = find_images(arguments.inputs, arguments.output.resolve())
    excluded = {(one.path, one.position) for one in images if names.holds(one)}
    console.note(f'--exclude "{name.strip()}" fits none of the images.' for name in names.unused)
    return lambda path, position: EXCLUDED if (path, position) in excluded else None


def _tables(
    arguments: Namespace, console: Console, names: dict[int, str]
) -> dict[str, Path] | None:
    """None if they cannot be written, which takes nothing from the labels."""
    options = {"pattern": arguments.pattern, "class_names": names, "overwrite": arguments.overwrite}
    try:
        tables = write_tables(arguments.output, **options)
    except (OSError, ValueError) as error:
        message = with_options(describe(error), parameters_of(error), arguments)
        if isinstance(error, OutputExists):
            message += " That also replaces accepted labels: to keep those, move the file away."
        print(f"failed: the tables: {message}", file=sys.stderr)
        return None
    console.note(tables.notes)
    console.say(f"Wrote {tables.images}, {tables.objects} and {tables.report}.")
    return {"images": tables.images, "objects": tables.objects, "report": tables.report}
