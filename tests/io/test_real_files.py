"""Real files, against their own libraries' view and what is known of them."""

import pickle

import czifile
import imagecodecs
import mrcfile
import nd2
import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image, ImageOps

from napari_divmbest.io import is_image, lazy, list_images, read_image


def picture(path):
    return np.array(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def png(path):
    return imagecodecs.png_decode(path.read_bytes())


def finest(path):
    group = zarr.open_group(path, mode="r")
    return group[min(group.array_keys())][:].squeeze()


# The library's view, the axes, the pixel size in micrometres, and the channels' names.
FILES = {
    "EMD-3197.map": (mrcfile.read, "ZYX", (0.00114,) * 3),
    "anatomical.nii": (lambda path: nibabel.load(path).get_fdata().T, "ZYX", (2000,) * 3),
    "aperio_small.svs": (tifffile.imread, "YXC", (0.499,) * 2),
    "axiovision_150dpi.tif": (tifffile.imread, "YXC", None),
    "cluster.nd2": (
        nd2.imread,
        "TZCYX",
        (0.5, 0.16781, 0.16781),
        "5-FAM/pH 9.0",
        "FM 4-64/2% CHAPS",
    ),
    "cmyk.jpg": (picture, "YXC", None),
    "derived_16bit_grey.png": (png, "YX", None),
    "derived_ratio_nan.tif": (tifffile.imread, "YX", None),
    "exif_orientation_1.jpg": (picture, "YXC", None),
    "exif_orientation_6.jpg": (picture, "YXC", None),
    "float_nan_tiny.tif": (tifffile.imread, "YX", None),
    "grey_alpha_16bit.png": (png, "YXC", None),
    "idr0062_6001240_v05.ome.zarr": (finest, "CZYX", (0.5002, 1.4416, 1.4416), "LaminB1", "Dapi"),
    "lzw_dic.tif": (tifffile.imread, "YX", (0.19, 0.19)),
    "micromanager_two_positions.ome.tif": (
        lambda path: tifffile.imread(path).swapaxes(0, 1),
        "TYX",
        (5.2304,) * 2,
        "Default",
    ),
    "multiplex_48ch_pyramid.ome.tiff": (tifffile.imread, "CYX", (10000,) * 2),
    "palette_labels.png": (picture, "YXC", None),
    "rgba_bacteria.png": (picture, "YXC", None),
    "tubhiswt_5d_v04.ome.zarr": (finest, "TZYX", (1, 1, 1), "channel_0"),
    "two_channel_16bit.ome.tiff": (tifffile.imread, "CYX", None),
    "two_scenes.czi": (
        lambda path: czifile.imread(path).squeeze(),
        "ZYX",
        (0.3, 0.19564, 0.19564),
        "ChA",
    ),
    "xy_12bit__saturated_plant.tif": (tifffile.imread, "YX", (2.4859,) * 2),
    "xy_float__h2b_bg_corr.tif": (tifffile.imread, "YX", None),
    "xyc_16bit__cell_dna_mts_actin.tif": (tifffile.imread, "CYX", (0.13249,) * 2),
    "xyc_16bit__hela-cells.tif": (tifffile.imread, "YXC", (0.051493,) * 2),
    "xyt_8bit_polyp.tif": (tifffile.imread, "TYX", None),
    "xyz_8bit__nuclei_autothresh.tif": (tifffile.imread, "ZYX", (4, 0.82864, 0.82864)),
    "xyzc_16bit__dna_conf_wf.tif": (tifffile.imread, "ZCYX", (0.49941, 0.51188, 0.51188)),
    "zeiss_16bit.lsm": (tifffile.imread, "YX", (0.69189,) * 2, "ChS1"),
}


def test_no_real_file_is_left_out(data):
    assert {path.name for path in (data / "files").iterdir() if is_image(path)} == set(FILES)


@pytest.mark.parametrize("name", FILES)
def test_pixels_axes_channels_and_size(data, name):
    path, (view, axes, spacing, *channels) = data / "files" / name, FILES[name]
    entries = list_images(path)
    assert len(entries) == (2 if "two_scenes" in name or "two_positions" in name else 1)
    for entry, expected in zip(entries, view(path) if entries[1:] else [view(path)], strict=True):
        image = read_image(path, image=entry.name)
        assert (image.axes, list(image.channel_names)) == (axes, channels)
        assert image.spacing == (spacing and pytest.approx(spacing, rel=1e-4))
        assert np.array_equal(np.asarray(image.pixels), expected, equal_nan=True)


@pytest.mark.parametrize("name", ["cluster.nd2", "two_scenes.czi"])
def test_a_large_file_stays_on_disk_and_can_go_to_a_worker(data, monkeypatch, name):
    whole = read_image(data / "files" / name).pixels
    monkeypatch.setattr(lazy, "LAZY_BYTES", 0)
    pixels = pickle.loads(pickle.dumps(read_image(data / "files" / name))).pixels
    assert np.array_equal(pixels[1, ..., 5:20:2].compute(), whole[1, ..., 5:20:2])
