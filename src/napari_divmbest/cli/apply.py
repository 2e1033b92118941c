"""`divmbest apply`."""

import sys
from argparse import Namespace
from collections import defaultdict
from dataclasses import asdict
from threading import Event

from ..io.atomic import check_spares_inputs, check_writable
from ..io.images import is_image
from ..jobs.batch import apply_batch
from ..segmentation.model import Model
from .console import Console

SOME_FAILED = 1


def run(arguments: Namespace, cancel: Event) -> int:
    console = Console(arguments)
    if is_image(arguments.model):
        raise ValueError(f"{arguments.model} is an image: name the model first, then the images.")
    if console.summary_file:
        check_spares_inputs(
            console.summary_file, [arguments.model, *filter(is_image, arguments.inputs)]
        )
        check_writable(console.summary_file)
    model = Model.load(arguments.model)
    with console.progress() as progress:
        report = apply_batch(
            model.transferable() if arguments.stroke_free else model,
            arguments.inputs,
            arguments.output,
            candidate=arguments.candidate and arguments.candidate - 1,
            axes=arguments.axes,
            spacing=arguments.spacing,
            level=arguments.level or 0,
            background=arguments.background,
            format=arguments.format,
            resume=arguments.resume,
            block=arguments.block,
            memory=arguments.memory,
            client=arguments.scheduler,
            cancel=cancel,
            progress=progress,
        )
    noted = defaultdict(list)
    for file in report.files:
        for note in file.notes:
            noted[note].append(file.input)
    for note, (first, *more) in noted.items():
        console.note([f"{first}{f' and {len(more)} more' if more else ''}: {note}"])
    for file in report.failed:
        print(f"failed: {file.input}: {file.message}", file=sys.stderr)
    console.say(report.headline)
    console.summarise(
        {
            "model": arguments.model,
            "candidate": {"number": report.candidate + 1, "name": report.name},
            "failed": len(report.failed),
            "files": [asdict(file) for file in report.files],
        }
    )
    return SOME_FAILED if report.failed else 0
