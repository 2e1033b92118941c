"""`divmbest apply`."""

import sys
from argparse import Namespace
from dataclasses import asdict
from threading import Event

from ..io.finding import place_of
from ..io.images import is_image
from ..jobs.batch import apply_batch
from ..outputs import Output, Record, claim
from ..segmentation.fingerprints import fingerprint
from ..segmentation.model import Model
from .console import Console
from .options import with_options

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
    if is_image(summary):  # It may be one of those in a folder.
        raise ValueError(f"The summary is JSON, not an image: name another path than {summary}.")
    with claim(summary, record, overwrite=arguments.overwrite, inputs=inputs) as output:
        return _apply(arguments, console, output, cancel)


def _apply(arguments: Namespace, console: Console, summary: Output | None, cancel: Event) -> int:
    model = Model.load(arguments.model)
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
            resume=arguments.resume,
            overwrite=arguments.overwrite,
            block=arguments.block,
            memory=arguments.memory,
            client=arguments.scheduler,
            cancel=cancel,
            progress=progress,
        )
    console.note(report.notes)
    files = [asdict(file) for file in report.files]
    for file in files:
        file["message"] = with_options(file["message"], file.pop("parameters"), arguments)
        if file["status"] == "failed":
            print(f"failed: {file['input']}: {file['message']}", file=sys.stderr)
    console.say(report.headline)
    console.summarise(
        {
            "model": arguments.model,
            "candidate": {"number": report.candidate + 1, "name": report.name},
            "failed": len(report.failed),
            "files": files,
        },
        summary,
    )
    return SOME_FAILED if report.failed else 0
