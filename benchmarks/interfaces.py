"""The time of everything around a solve: start-up, files and batches.

    python benchmarks/interfaces.py files
    python benchmarks/interfaces.py commands

The input is the micrograph sample (512x512, RGB), by itself and tiled.
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from napari_divmbest import samples, segment
from napari_divmbest.io import read_image, write_labels
from napari_divmbest.outputs import Output, Record
from napari_divmbest.segmentation.stack import Stack

IMAGE, SCRIBBLES = samples.micrograph()
FOLDER_SIZE = 24


def tiled(array, count):
    return np.tile(array, (count, count, 1)[: array.ndim])


def best(action, repeat=3):
    return min(timeit.repeat(action, number=1, repeat=repeat))


def show(what, *seconds):
    print(
        f"| {what} | " + " | ".join(f"{1000 * one:.{int(one < 0.01)}f}" for one in seconds) + " |",
        flush=True,
    )


def fill_folder():
    Path("folder").mkdir()
    for number in range(FOLDER_SIZE):
        tifffile.imwrite(f"folder/{number}.tif", np.roll(IMAGE, 20 * number, 0))


def file_jobs(count, result):
    """Each job, and the same by the format's library alone where that can do it."""
    import zarr

    from napari_divmbest.io.contact_sheet import write_contact_sheet
    from napari_divmbest.io.scribbles import read_scribbles
    from napari_divmbest.segmentation.marks import Marks

    image, scribbles = tiled(IMAGE, count), tiled(SCRIBBLES, count)
    labels, stack = np.tile(result.labels, (1, count, count)), Stack([image], "YXC")
    tifffile.imwrite("a.tif", image)
    tifffile.imwrite("lzw.ome.tif", image, compression="lzw")
    for name in ("a.png", "a.jpg"):
        Image.fromarray(image).save(name, compress_level=1)
    zarr.create_array("a.zarr", data=image, chunks=(512, 512, 3), overwrite=True)
    pens = np.array([(0, 0, 0, 0), (0, 0, 255, 255), (255, 0, 0, 255)], np.uint8)
    Image.fromarray(pens[scribbles]).save("coloured.png")
    Image.fromarray(scribbles).save("grey.png")
    (indexed := Image.fromarray(scribbles)).putpalette(pens[:, :3].tobytes())
    indexed.save("palette.png")

    def pillow(name):
        return np.asarray(Image.open(name))

    readers = {"tif": tifffile.imread, "zarr": zarr.load, "png": pillow, "jpg": pillow}
    for name in ("a.tif", "lzw.ome.tif", "a.zarr", "a.png", "a.jpg"):
        ours = partial(lambda name: read_image(name, "YXC").read(), name)
        yield f"read {name}", ours, partial(readers[name.rpartition(".")[2]], name)
    for name in ("grey.png", "palette.png", "coloured.png"):
        yield f"scribbles from {name}", partial(read_scribbles, name), partial(pillow, name)
    writers = {
        "tif": partial(tifffile.imwrite, "bare.tif", labels, compression="zlib"),
        "ome.zarr": partial(zarr.create_array, "bare.zarr", data=labels, overwrite=True),
        "npy": partial(np.save, "bare.npy", labels),
    }
    for suffix, bare in writers.items():
        ours = partial(write_labels, f"out.{suffix}", labels, stack, result.names, overwrite=True)
        yield f"write five as .{suffix}", ours, bare
    bare = partial(Image.fromarray(labels[0]).save, "bare.png")
    yield (
        "write one as .png",
        partial(write_labels, "out.png", labels[0], stack, overwrite=True),
        bare,
    )
    drawn = stack, stack.labelled(labels, result.names), {1: None, 2: None}, Marks.of(scribbles)
    sheet = Output(Path("sheet.png"), Record("contact sheet", ""), overwrite=True)
    yield "contact sheet", partial(write_contact_sheet, sheet, *drawn), lambda: None


def files():
    result, rows = segment(IMAGE, SCRIBBLES), {}
    for count in (1, 8):
        for what, *actions in file_jobs(count, result):
            rows.setdefault(what, []).extend(map(best, actions))
    print("| Milliseconds | 512x512 | Library | 4096x4096 | Library |\n" + "|---" * 5 + "|")
    for what, seconds in rows.items():
        show(what, *seconds)


def commands():
    from napari_divmbest.jobs.batch import apply_batch

    def run(*words):
        command = [sys.executable, *words]
        return partial(subprocess.run, command, check=True, capture_output=True)

    divmbest = partial(run, "-m", "napari_divmbest")
    print("| Milliseconds | Command line | Python, already running |\n|---|---|---|")
    show("Python's own start", best(run("-c", "")))
    show("--help", best(divmbest("--help")))
    for count in (1, 4):
        image, scribbles = tiled(IMAGE, count), tiled(SCRIBBLES, count)
        tifffile.imwrite("image.tif", image)
        tifffile.imwrite("scribbles.tif", scribbles)
        ways = divmbest("segment", "image.tif", "scribbles.tif", "-o", "out.tif", "--overwrite")
        ways = ways, partial(segment, image, scribbles)
        show(f"segment, side {len(image)}", *(best(way, 3 if count == 1 else 1) for way in ways))
    fill_folder()
    model = segment(IMAGE, SCRIBBLES, reading="similar").model
    model.save("model.npz")
    ways = divmbest("apply", "model.npz", "folder", "-o", "out", "--no-tables")
    ways = ways, partial(apply_batch, model, "folder", "out")
    show(f"apply to {FOLDER_SIZE} files", *(best(way, 2) for way in ways))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (files, commands)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        parts[parser.parse_args().part]()
