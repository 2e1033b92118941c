"""The commands' options and help. Those that steer the segmentation come from `Settings`."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from ..settings import Settings
from . import values

_OVERVIEW = """\
examples:
  divmbest gui --sample
  divmbest segment cells.tif scribbles.png -o candidates.tif --model cells.npz
  divmbest train a.tif a_strokes.png b.tif b_strokes.png -o cells.npz
  divmbest apply cells.npz plate1/ -o results/ --background 1

`divmbest COMMAND --help` lists a command's options."""

_SEGMENT_EXAMPLES = """\
examples:
  divmbest segment photo.jpg strokes.png -o out.tif --contact-sheet out.png
  divmbest segment stack.tif strokes.png --slice 12 --spacing 2,0.3,0.3 -o out.tif
  divmbest segment cells.tif --scores probabilities.tif -o out.tif
  divmbest segment brain.ome.zarr scribbles.ome.zarr -o out.ome.zarr

exit status: 0 done, 2 a mistake in the options or files, 130 interrupted."""

_TRAIN_EXAMPLES = """\
examples:
  divmbest train a.tif a_strokes.png b.tif b_strokes.png -o cells.npz
  divmbest train images/ strokes/ -o cells.npz

exit status: 0 done, 2 a mistake in the options or files, 130 interrupted."""

_APPLY_EXAMPLES = """\
examples:
  divmbest apply cells.npz day2/ -o labels/ --candidate 2 --background 1
  divmbest apply cells.npz plate.ome.zarr -o labels/ --scheduler tcp://HOST:8786

exit status: 0 all done, 1 some images failed, 2 a mistake in the options, 130 interrupted."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"divmbest: error: {message}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    """Looks the version up only when asked, because that takes longer than all the rest."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"divmbest {version('napari-divmbest')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="divmbest",
        description="Scribble on an image and pick from several plausible segmentations.",
        epilog=_OVERVIEW,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, usage: str, epilog: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            usage=f"%(prog)s {usage} [options]",
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    _add_gui(command("gui", "open napari with the widget", "[IMAGE]"))
    summary = "write several segmentations of an image, from scribbles or class scores"
    _add_segment(command("segment", summary, "IMAGE [SCRIBBLES] -o OUT", _SEGMENT_EXAMPLES))
    summary = "learn one model from the scribbles on several images"
    usage = "IMAGE SCRIBBLES [IMAGE SCRIBBLES ...] -o MODEL"
    _add_train(command("train", summary, usage, _TRAIN_EXAMPLES))
    summary = "segment and measure other images with a saved model, without scribbles"
    _add_apply(command("apply", summary, "MODEL INPUT [INPUT ...] -o FOLDER", _APPLY_EXAMPLES))
    return parser


def _add_gui(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", nargs="?", type=Path, help="a file to open")
    parser.add_argument(
        "--sample",
        nargs="?",
        const="micrograph",
        choices=("micrograph", "photo", "nuclei"),
        help="open a sample that already has scribbles (default: micrograph)",
    )
    _add_axes(parser)


def _add_segment(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", type=Path, help="TIFF, OME-Zarr, PNG, JPEG, NIfTI and others")
    add(
        "scribbles",
        metavar="SCRIBBLES",
        nargs="?",
        type=Path,
        help="a label image (0 is unmarked), a palette image, coloured strokes on a blank or "
        "transparent ground, ImageJ's .roi or .zip, or QuPath's .geojson",
    )
    add(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        required=True,
        help=".tif, .ome.tif, .ome.zarr, .nii.gz or .npy; its first axis holds the candidates, "
        "best first",
    )
    _add_settings(parser.add_argument_group("candidates"), advanced=False)

    add = (group := parser.add_argument_group("input")).add_argument
    add(
        "--scores",
        metavar="FILE",
        type=Path,
        help="another model's probabilities or scores, a channel for each class, in place of "
        "scribbles or beside them",
    )
    add(
        "--channel",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a further channel of the image; may be repeated",
    )
    add("--position", metavar="NAME", help="which image, if the file holds several")
    _add_placing(group)
    add(
        "--region",
        metavar="BOX",
        type=values.box,
        help="solve only this box, in pixels of the finest level, as in y=0:512,x=100:900",
    )

    add = (group := parser.add_argument_group("output")).add_argument
    add(
        "--candidate",
        metavar="N",
        type=values.positive,
        help="write only candidate N (from 1), with no axis of candidates; OUT may then be a .png, "
        ".cutout.png, .zip (ImageJ ROIs) or .geojson",
    )
    add("--model", metavar="FILE", type=Path, help="save what was learnt, for `divmbest apply`")
    add("--contact-sheet", metavar="PNG", type=Path, help="draw the candidates side by side")
    add("--table", metavar="CSV", type=Path, help="measure the objects of each candidate written")
    _add_classes(group)
    _add_reporting(group)
    _add_large_images(parser)
    _add_settings(parser.add_argument_group("advanced"), advanced=True)


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        metavar="IMAGE SCRIBBLES",
        nargs="+",
        type=Path,
        help="each image and then its scribbles; or a folder of images and then a folder of "
        "scribbles that have their images' names",
    )
    add("-o", "--output", metavar="MODEL", type=Path, required=True, help="for `divmbest apply`")
    _add_settings(parser.add_argument_group("candidates"), advanced=False)
    _add_placing(parser.add_argument_group("input"))
    _add_class_names(group := parser.add_argument_group("output"))
    _add_reporting(group)
    _add_settings(parser.add_argument_group("advanced"), advanced=True)


def _add_apply(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="from `train`, `segment --model` or the widget")
    add(
        "inputs",
        metavar="INPUT",
        nargs="+",
        type=Path,
        help="images, time series, OME-Zarr plates, or folders, which are searched to any depth",
    )
    add(
        "-o",
        "--output",
        metavar="FOLDER",
        type=Path,
        required=True,
        help="where the labels, the tables and the report go",
    )
    add(
        "--candidate",
        metavar="N",
        type=values.positive,
        help="the candidate to reproduce, from 1 (default: the first that needs no strokes)",
    )
    add(
        "--stroke-free",
        action="store_true",
        help="if that candidate rests on distance from the strokes, use the nearest reading "
        "that does not",
    )
    add(
        "--keep",
        metavar="COLUMN=LOW:HIGH",
        type=values.limits,
        action="append",
        help='keep only such objects, as in size=20:500 or "on edge=:0"; may be repeated '
        "(default: the model's own filters)",
    )
    _add_geometry(group := parser.add_argument_group("input"), "0")
    group.add_argument(
        "--channels",
        metavar="NAME,...",
        type=values.names,
        default=(),
        help="names for the images' channels, in their order (default: as each file says)",
    )
    add = (group := parser.add_argument_group("output")).add_argument
    add(
        "--format",
        metavar="ENDING",
        type=lambda text: text.lstrip("."),
        default="tif",
        help="tif (the default), ome.tif, ome.zarr, png, nii.gz, zip (ImageJ ROIs), geojson or "
        "cutout.png; an image that needs blocks always goes into ome.zarr",
    )
    add(
        "--pattern",
        metavar="TEXT",
        help='take columns for the tables from the files\' names, as in "{condition}_{well}_*"',
    )
    _add_classes(group)
    add(
        "--exclude",
        metavar="NAME",
        nargs="*",
        help="files that get only a row that says so; * is any text (default: as in the last run)",
    )
    add("--no-tables", action="store_true", help="write only the labels, which is quicker")
    add("--resume", action="store_true", help="keep the labels that this same job has finished")
    _add_reporting(group)
    _add_large_images(parser)


def _add_axes(group: Any) -> None:
    group.add_argument(
        "--axes",
        metavar="TZCYX",
        help="the role of each axis in the file's order, from T (time), Z (depth), C (channel), "
        "Y and X (default: as the file says)",
    )


def _add_geometry(group: Any, default_level: str) -> None:
    _add_axes(group)
    group.add_argument(
        "--spacing",
        metavar="[Z,]Y,X",
        type=values.sizes,
        help="the pixel size in micrometres (default: as the file says)",
    )
    group.add_argument(
        "--level", metavar="N", type=int, help=f"the pyramid level (default: {default_level})"
    )


def _add_placing(group: Any) -> None:
    add = group.add_argument
    _add_geometry(group, "the level that has the scribbles' size")
    add("--frame", metavar="T", type=int, help="the time point that the scribbles show, from 0")
    add("--slice", metavar="Z", type=int, help="the slice that 2D scribbles show, from 0")
    add(
        "--painted-on",
        choices=("stored", "upright"),
        help="how a photo with an EXIF orientation was shown while the scribbles were painted",
    )


def _add_classes(group: Any) -> None:
    group.add_argument("--background", metavar="CLASS", type=int, help="write this class as 0")
    _add_class_names(group)


def _add_class_names(group: Any) -> None:
    group.add_argument(
        "--class-names",
        metavar="NAME,...",
        type=values.names,
        default=(),
        help="names for the classes, from the lowest value up; a model keeps them",
    )


def _add_reporting(group: Any) -> None:
    add = group.add_argument
    add(
        "--overwrite",
        action="store_true",
        help="replace even a file that was edited or accepted, or is another program's or image's",
    )
    add("--summary", metavar="JSON", type=Path, help="write a summary there; - prints it")
    add("-q", "--quiet", action="store_true", help="print only notes and errors")


def _add_large_images(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "large images",
        "An image that does not fit in memory is solved block by block into OME-Zarr.\n"
        "After an interruption, the same command goes on where it stopped.",
    ).add_argument
    add(
        "--memory",
        metavar="GB",
        type=values.gigabytes,
        help="use at most this (default: what is free)",
    )
    add("--block", metavar="PIXELS", type=values.positive, help="use blocks with sides this long")
    add("--scheduler", metavar="ADDRESS", help="share the work out on this Dask cluster")


def _add_settings(group: Any, advanced: bool) -> None:
    for setting in fields(Settings):
        about, default = setting.metadata, setting.default
        if about["advanced"] != advanced:
            continue
        name = setting.name.replace("_", "-")
        flags = [f"-{name}", f"--{name}"] if len(name) == 1 else [f"--{name}"]
        options: dict[str, Any] = {"default": argparse.SUPPRESS}
        text = about["help"]
        if isinstance(default, bool):
            options["action"] = argparse.BooleanOptionalAction if default else "store_true"
        else:
            options |= {"type": type(default), "metavar": "NAME"}
            if "choices" in about:
                options["choices"] = list(about["choices"])
                text += f" One of: {', '.join(map(_choice_text, about['choices'].items()))}."
            elif "min" in about:
                options["metavar"] = "N" if isinstance(default, int) else "X"
                text += f" From {about['min']} to {about['max']}."
            text += f" Default: {default}."
        group.add_argument(*flags, help=text.replace("%", "%%"), **options)


def _choice_text(choice: tuple[str, str]) -> str:
    value, label = choice
    is_obvious = label.lower().startswith(value.replace("_", " "))
    return value if is_obvious else f"{value} ({label[0].lower()}{label[1:]})"
