"""Scribbles on a photo with an EXIF orientation, which napari ignores and photo viewers obey."""

import imageio.v3 as imageio
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from napari_divmbest.cli import main


def save_photo(path, orientation, width):
    pixels = np.random.default_rng(0).integers(40, 60, (48, width, 3), np.uint8)
    pixels[4:20, 6:18] += 150
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(path, exif=exif, quality=95)


def shown(path, painted_on):
    if painted_on == "stored":
        return np.array(Image.open(path)) if path.suffix == ".png" else imageio.imread(path)
    return np.array(ImageOps.exif_transpose(Image.open(path)))


def strokes_on(pixels):
    bright = pixels[..., 0] > 128
    strokes = np.zeros(bright.shape, np.uint8)
    strokes[2::6] = 1 + bright[2::6]
    return strokes, bright


def segment(folder, photo, strokes, *options):
    arguments = [folder / photo, folder / strokes, "-o", folder / "out.tif", "-m", "1", *options]
    return main(["segment", *map(str, arguments)])


def overlap(folder, truth):
    found = tifffile.imread(folder / "out.tif")[0] == 2
    return (found & truth).sum() / (found | truth).sum()


@pytest.mark.parametrize("painted_on", ["stored", "upright"])
@pytest.mark.parametrize(
    ("name", "width", "orientation"),
    [*(("a.jpg", 64, n) for n in range(1, 9)), ("a.jpg", 48, 6), ("a.png", 64, 3)],
)
def test_labels_match_or_are_refused_by_name(
    tmp_path, capsys, name, width, orientation, painted_on
):
    save_photo(tmp_path / name, orientation, width)
    strokes, truth = strokes_on(shown(tmp_path / name, painted_on))
    tifffile.imwrite(tmp_path / "strokes.tif", strokes)
    status = segment(tmp_path, name, "strokes.tif")
    if orientation in (2, 3, 4) or width == 48:
        assert status == 2
        assert f"{name} has the EXIF orientation {orientation}" in capsys.readouterr().err
        status = segment(tmp_path, name, "strokes.tif", "--painted-on", painted_on)
    assert status == 0
    assert overlap(tmp_path, truth) > 0.9


def test_a_paint_program_shows_the_photo_upright(tmp_path):
    save_photo(tmp_path / "a.jpg", 3, 64)
    strokes, truth = strokes_on(shown(tmp_path / "a.jpg", "upright"))
    pens = np.array([[255, 255, 255], [255, 0, 0], [0, 0, 255]], np.uint8)
    Image.fromarray(pens[strokes]).save(tmp_path / "strokes.png")
    assert segment(tmp_path, "a.jpg", "strokes.png") == 0
    assert overlap(tmp_path, truth) > 0.9
