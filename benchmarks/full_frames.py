"""How the work after a stroke grows from a thumbnail to a camera's full frame.

    xvfb-run -a python benchmarks/full_frames.py [PART ...]

The images are scikit-image's, on which nothing was fitted, with simulated strokes on their bands
of brightness. A full frame is the same scene at four times the size, or a field of 16 mirrored
copies with strokes on one.
"""

import argparse
import time
from statistics import median

import numpy as np
from cases import Case, geometric_mean
from large import least_iou, mirrored
from scipy import ndimage
from simulated_user import scribble
from skimage import data, transform

from napari_divmbest import Segmenter, segment

SMALL, LARGE = 512, 2048
SCENES = [("coins", 2, "field"), ("astronaut", 3, "field"), ("retina", 2, "scene")]
clock = time.perf_counter


def timed(function, *arguments, **options):
    start = clock()
    outcome = function(*arguments, **options)
    return clock() - start, outcome


def resized(array, side, order):
    return transform.resize(array, (side, side), order, preserve_range=True).astype(array.dtype)


def thumbnail(name, classes):
    image = resized(getattr(data, name)(), SMALL, 1)
    grey = ndimage.gaussian_filter(np.atleast_3d(image).mean(axis=-1), 3)
    bands = 1 + np.digitize(grey, np.quantile(grey, np.linspace(0.3, 1, classes + 1)[1:-1]))
    truth = bands.astype(np.uint8)
    return Case(name, name, image, scribble(truth, np.random.default_rng(0)), truth)


def full_frame(case, kind):
    if kind == "scene":
        image = resized(getattr(data, case.name)(), LARGE, 1)
        strokes, truth = (resized(one, LARGE, 0) for one in (case.scribbles, case.truth))
    else:
        image, truth = (mirrored(one, (LARGE, LARGE)) for one in (case.image, case.truth))
        strokes = np.pad(case.scribbles, (0, LARGE - SMALL))
    return Case(case.kind, case.name, image, strokes, truth)


def blobs(side):
    """A noisy volume, with strokes on its middle slice."""
    truth = 1 + data.binary_blobs(side, 0.15, 3, 0.3, rng=0).astype(np.uint8)
    noise = np.random.default_rng(0).integers(0, 100, truth.shape, np.uint8)
    strokes = np.zeros_like(truth)
    strokes[side // 2] = scribble(truth[side // 2], np.random.default_rng(0))
    return Case("blobs", "blobs", 60 * truth + noise, strokes, truth)


def dab(labels, scribbles, turn):
    """The place and the class of a short stroke that contradicts the labels, in one plane."""
    places = np.argwhere(scribbles[:, :-40] == 0)
    spot = tuple(places[np.random.default_rng(turn).integers(len(places))])
    return spot, 1 + int(labels[spot] == 1)


def with_dab(labels, scribbles, turn):
    (y, x), value = dab(labels, scribbles, turn)
    strokes = scribbles.copy()
    strokes[y : y + 3, x : x + 12] = value
    return strokes


def after_a_stroke(case):
    """Seconds for the preview and for all five, afresh and as a correction; the preview's IoU."""
    segmenter, strokes = Segmenter(case.image, case.channel_axis), case.scribbles
    guess, first = segmenter.preview(strokes), segmenter.segment(strokes).labels[0]
    more = [with_dab(first, strokes, turn) for turn in range(4)]
    return (
        median(timed(segmenter.preview, one)[0] for one in more[:3]),
        median(timed(segmenter.preview, one, previous=first)[0] for one in more[:3]),
        timed(segmenter.segment, more[3])[0],
        timed(segmenter.segment, more[0], previous=first)[0],
        least_iou(guess, first),
    )


def slice_on_show():
    case, seconds = blobs(256), []
    segmenter, strokes = Segmenter(case.image), case.scribbles.copy()
    for turn in range(3):
        spent, labels = timed(segmenter.preview, strokes, view=np.s_[128:129, :, :])
        strokes[128] = with_dab(labels[128], strokes[128], turn)
        seconds.append(spent)
    return min(seconds[1:])


def row(work, pairs, target):
    """`pairs` are the seconds of the small side and of the large one."""
    small, large = map(geometric_mean, zip(*pairs, strict=True))
    worst = max(two / one for one, two in pairs)
    times = f"{1000 * small:.0f} | {1000 * large:.0f}"
    print(f"| {work} | {times} | {large / small:.1f}x | {worst:.1f}x | {target}x |", flush=True)


def strokes():
    pairs = []
    for name, classes, kind in SCENES:
        case = thumbnail(name, classes)
        pairs.append([after_a_stroke(one) for one in (case, full_frame(case, kind))])
    previews, corrections, fives, corrected_fives, ious = np.transpose(pairs, (2, 0, 1))
    row("Preview after a stroke, 2048x2048 against 512x512", previews, 3)
    row("The same, as a correction", corrections, 3)
    row("All five after a stroke, 2048x2048 against 512x512", fives, 10)
    row("The same, as a correction", corrected_fives, 10)
    volume = slice_on_show()
    against = [(geometric_mean(fives[:, 0]), volume)]
    row("The slice on show in 256x256x256, against all five at 512x512", against, 5)
    small, large = ious.mean(axis=0)
    return (
        "The preview's IoU with the first candidate, for the class that agrees least: "
        f"{small:.2f} at 512x512 and {large:.2f} at 2048x2048."
    )


def tenfold():
    """The larger image is ten mirrored copies, with their strokes."""
    cases = [thumbnail("cell", 2), thumbnail("chelsea", 3), thumbnail("rocket", 6), blobs(64)]
    pairs = []
    for case in cases:
        *depth, height, width = case.scribbles.shape
        shape = (*depth, 2 * height, 5 * width)
        sizes = [
            [mirrored(one, size) for one in (case.image, case.scribbles)]
            for size in (case.scribbles.shape, shape)
        ]
        pairs.append([min(timed(segment, *given)[0] for _ in range(2)) for given in sizes])
    row("Ten times the pixels: 2, 3 and 6 classes, and a volume", pairs, 12)


def in_the_widget(dock, case):
    """Seconds from the end of a stroke until the layers hold the preview, and then all five."""
    from widget import draw, settle

    editor, seen, times = dock.editor, {}, []

    def note():
        if (now := editor.project.work.candidates).labels is not before.labels:
            seen.setdefault(now.rough is None, clock())

    dock.viewer.layers.clear()
    editor.open_project(None)
    dock.viewer.add_image(case.image)
    layer = dock.viewer.add_labels(case.scribbles.copy(), name="scribbles")
    layer.brush_size = 3
    editor.attempt(dock.solver.segment)
    settle(dock)
    for turn in range(2):
        before = editor.project.work.candidates
        spot, value = dab(before.labels[0].array, layer.data, turn)
        seen.clear()
        editor.changed.connect(note)
        draw(layer, value, spot)
        began = clock()
        settle(dock)
        editor.changed.disconnect(note)
        times.append((seen[False] - began, seen[True] - began))
    return np.mean(times, axis=0)


def window():
    from holds import holds
    from widget import open_dock

    name, classes, kind = SCENES[0]
    case = thumbnail(name, classes)
    with open_dock() as dock:
        previews, fives = np.transpose(
            [in_the_widget(dock, one) for one in (case, full_frame(case, kind))]
        )
        row("Preview in the widget, 2048x2048 against 512x512", [previews], 3)
        row("All five in the widget", [fives], 10)
        actions = sorted((1000 * hold, name) for _, name, hold, _ in holds(dock, ["region"]))
    over = ", ".join(f"{name.lower()} ({hold:.0f} ms)" for hold, name in actions if hold > 100)
    return (
        f"The longest hold of the window in {len(actions)} actions at 2048x2048 is "
        f"{actions[-1][0]:.0f} ms. Above the target of 100 ms: {over or 'none'}."
    )


def main():
    global clock
    parts = {part.__name__: part for part in (strokes, tenfold, window)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else clock
    print("| Work | Small, ms | Large, ms | Ratio | Worst | Target |\n" + "|---" * 6 + "|")
    notes = [parts[name]() for name in arguments.parts or parts]
    print("", *filter(None, notes), sep="\n")


if __name__ == "__main__":
    main()
