"""`divmbest train`."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from threading import Event

import numpy as np

from ..errors import describe, parameters_of, settled_by
from ..io.drawings import is_drawing, number_classes
from ..io.finding import find_images, find_scribbles, without_suffixes
from ..io.legend import Legend
from ..io.strokes import shared_pens
from ..jobs.teaching import teach
from ..outputs import Record, claim, read_record
from ..segmentation.marks import Marks
from .arguments import check_object_classes, class_names, settings_from
from .console import Console
from .inputs import Scribbled, read_scribbled

# What `segment` can be told of its one image, and `train` cannot.
_UNSET = dict.fromkeys(("position", "scores", "region")) | {"channel": ()}


def run(arguments: Namespace, cancel: Event) -> int:
    console, settings = Console(arguments), settings_from(arguments)
    pairs = list(_pairs(arguments.files))
    taught = [_read(arguments, *pair, cancel) for pair in pairs]
    for (path, _), one in zip(pairs, taught, strict=True):
        console.note(f"{path}: {note}" for note in one.notes)
    marks, legend = _with_shared_classes(taught)
    classes = np.unique(np.concatenate([one.values for one in marks])).tolist()
    names = class_names(classes, arguments.class_names) or dict(legend.names)
    if settings.objects and len(classes) > 1:
        check_object_classes(classes, settings.border, None)
    # Images are added from one model to the next, so any one stands for them all.
    sources, earlier = [one.source for one in taught], read_record(arguments.output)
    source = earlier.source if earlier and earlier.source in sources else sources[0]
    inputs = [path for pair in pairs for path in pair]
    details = {"image": taught[0].image.name, "images": len(taught), "settings": asdict(settings)}
    with ExitStack() as held:
        outputs = {
            kind: held.enter_context(
                claim(
                    path,
                    Record(kind, source, details),
                    overwrite=arguments.overwrite,
                    inputs=inputs,
                )
            )
            for kind, path in {"model": arguments.output, "summary": console.summary_file}.items()
            if path
        }
        with console.progress() as progress:
            model = teach([one.image for one in taught], marks, settings, cancel, progress)
        replace(model, class_names=names, source=source).save(outputs["model"])
        if keys := names or legend.colours:
            console.say("classes: " + ", ".join(f"{n} is {key}" for n, key in keys.items()))
        for number, name in enumerate(model.names, 1):
            console.say(f"candidate {number}  {name}")
        console.say(f"Wrote {arguments.output}, from {len(taught)} image(s).")
        facts = {
            "images": [{"path": image, "scribbles": scribbles} for image, scribbles in pairs],
            "output": arguments.output,
            "settings": asdict(settings),
            "classes": [
                {"value": c, "colour": legend.colours.get(c)} for c in model.classes.tolist()
            ],
            "candidates": [{"number": n, "name": name} for n, name in enumerate(model.names, 1)],
        }
        console.summarise(facts, outputs.get("summary"))
    return 0


def _pairs(files: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    if len(files) % 2:
        raise ValueError("Give each image and then its scribbles, or a folder of each.")
    for images, scribbles in zip(files[::2], files[1::2], strict=True):
        if scribbles.is_dir() and scribbles.suffix.lower() != ".zarr":
            yield from _pairs_in_folders(images, scribbles)
        else:
            yield images, scribbles


def _pairs_in_folders(images: Path, scribbles: Path) -> Iterator[tuple[Path, Path]]:
    """Scribbles have their image's name, perhaps with an ending such as "_strokes"."""
    painted = list(find_scribbles(scribbles))
    if not painted or images.resolve() == scribbles.resolve():
        raise ValueError(f"{scribbles} must be a folder that holds the scribbles, and no images.")
    others = {path.resolve() for path in painted}
    found = [one for one in find_images([images]) if one.path.resolve() not in others]
    for strokes in painted:
        file = strokes.relative_to(scribbles)
        file = file.with_suffix("") if is_drawing(file) else file
        name = without_suffixes(file).as_posix().casefold()
        for stem in (name, re.sub(r"[ _.-][^\W\d_]+$", "", name)):
            if matches := [
                one for one in found if without_suffixes(one.file).as_posix().casefold() == stem
            ]:
                break
        if len(matches) != 1:
            raise ValueError(f"{strokes} has the name of {len(matches)} images in {images}.")
        yield matches[0].path, strokes


def _read(arguments: Namespace, image: Path, scribbles: Path, cancel: Event) -> Scribbled:
    given = Namespace(**vars(arguments), **_UNSET, image=image, scribbles=scribbles)
    try:
        return read_scribbled(given, cancel)
    except ValueError as error:
        named = ValueError(f"{image} with {scribbles}: {describe(error)}")
        raise settled_by(named, *parameters_of(error)) from error


def _with_shared_classes(taught: Sequence[Scribbled]) -> tuple[list[Marks], Legend]:
    """A name or colour is one class throughout, though a file that lacks one numbers otherwise."""
    ways = {
        "names" if one.legend.names else "colours" if one.legend.colours else "numbers": one
        for one in taught
        if len(one.marks)
    }
    if len(ways) > 1:
        told = " and ".join(f"by {way} for {one.image.name}" for way, one in ways.items())
        raise ValueError(f"The classes are told {told}: save all the scribbles in one way.")
    if not ways.keys() & {"names", "colours"}:
        return [one.marks for one in taught], Legend()
    keys = [one.legend.names or one.legend.colours for one in taught]
    used = [key for own in keys for _, key in sorted(own.items())]
    classes = _shared_names(used) if "names" in ways else shared_pens(used)
    marks = []
    for one, own in zip(taught, keys, strict=True):
        values = np.zeros(max(own, default=0) + 1, np.min_scalar_type(max(classes.values())))
        values[list(own)] = [classes[key] for key in own.values()]
        marks.append(replace(one.marks, values=values[one.marks.values]))
    by_class = dict(sorted({value: key for key, value in reversed(classes.items())}.items()))
    return marks, Legend(by_class) if "names" in ways else Legend(colours=by_class)


def _shared_names(names: Sequence[str]) -> dict[str, int]:
    """The numbers that they would have in one drawing, so that the background is the lowest."""
    spelling = {name.casefold(): name for name in reversed(names)}
    numbers = number_classes(list(spelling.values()))
    return {name: numbers[spelling[name.casefold()]] for name in names}
