import dask.array as da
import numpy as np
import pytest

from napari_divmbest.segmentation.axes import check_axes, guess_axes, unit_name
from napari_divmbest.segmentation.stack import Stack, join_channels


@pytest.mark.parametrize(
    ("shape", "clues", "axes", "is_sure"),
    [
        ((64, 64), {}, "YX", True),
        ((1, 1), {}, "YX", True),
        ((64, 64, 3), {"rgb": True}, "YXC", True),
        ((64, 64, 4), {"rgb": True}, "YXC", True),
        ((20, 20, 3), {"rgb": True}, "YXC", True),
        ((20, 20, 3), {"rgb": False}, "ZYX", False),
        ((64, 64, 3), {}, "YXC", False),
        ((3, 64, 64), {}, "CYX", False),
        ((3, 64, 64), {"scribble_shape": (64, 64)}, "CYX", True),
        ((3, 64, 64), {"scribble_shape": (3, 64, 64)}, "ZYX", False),
        ((20, 20, 3), {"scribble_shape": (20, 20)}, "YXC", True),
        ((20, 20, 3), {"scribble_shape": (20, 20, 3)}, "ZYX", False),
        ((48, 30, 30), {"scribble_shape": (30, 30)}, "CYX", True),
        ((8, 32, 32), {}, "ZYX", False),
        ((1, 32, 32), {}, "CYX", True),
        ((8, 32, 32), {"labels": ("time", "-2", "-1")}, "TYX", True),
        ((3, 8, 16, 16), {"scribble_shape": (3, 8, 16, 16)}, "TZYX", True),
        ((3, 8, 16, 16), {"scribble_shape": (3, 16, 16)}, "ZCYX", False),
        ((3, 8, 16, 16), {"labels": "ztyx"}, "ZTYX", True),
        ((5, 16, 16, 3), {"rgb": True, "labels": ("Z", "y", "x")}, "ZYXC", True),
    ],
)
def test_roles_come_from_the_clues_and_a_guess_is_admitted(shape, clues, axes, is_sure):
    guess, doubt = guess_axes(shape, **clues)
    assert guess == axes
    assert doubt is None if is_sure else axes in doubt


@pytest.mark.parametrize("axes", ["ZY", "YYX", "QYX", "YX", "TZCYX"])
def test_axes_that_do_not_fit_are_refused(axes):
    with pytest.raises(ValueError, match=axes):
        check_axes(axes, (3, 4, 5))


def test_six_axes_are_refused():
    with pytest.raises(ValueError, match="2 to 5 axes"):
        guess_axes((2,) * 6)


@pytest.mark.parametrize("name", ["µm", "μm", "um", "Microns", "micrometre", "\\u00B5m"])
def test_spellings_of_a_micrometre(name):
    assert unit_name(name) == "micrometer"


def test_mixed_units_are_converted():
    image = Stack([np.zeros((2, 2, 4, 4))], "TZYX", (9, 0.5, 100, 100), ("s", "um", "nm", "nm"))
    assert image.spacing == pytest.approx((0.5, 0.1, 0.1))


def test_pixels_without_a_size_have_no_spacing():
    assert Stack([np.zeros((4, 4))], "YX", units=("pixel", "pixel")).spacing is None


def test_a_time_point_is_read_with_its_channels_last():
    pixels = np.random.default_rng(0).random((4, 3, 2, 5, 6))
    frame = Stack([pixels], "ZTCYX").read(time=1)
    assert np.array_equal(frame, pixels[:, 1].transpose(0, 2, 3, 1))


def test_levels_and_crops_keep_their_place():
    levels = [np.zeros((64, 64)), np.zeros((16, 16))]
    part = Stack(levels, "YX", (2, 2), translate=(10, 0)).at_level(1).crop(np.s_[4:8, 0:8])
    assert part.shape == (4, 8)
    assert part.scale == (8, 8)
    assert part.translate == (10 + 3 + 32, 3)


def test_layers_become_channels_and_stay_lazy():
    grey = Stack([da.ones((6, 8)), da.ones((3, 4))], "YX")
    colour = Stack([np.zeros((6, 8, 3)), np.zeros((3, 4, 3))], "YXC", rgb=True)
    joined = join_channels([grey, colour])
    assert [level.shape for level in joined.levels] == [(4, 6, 8), (4, 3, 4)]
    assert isinstance(joined.pixels, da.Array)
    assert joined.read()[0, 0].tolist() == [1, 0, 0, 0]


def test_channels_of_another_size_are_refused():
    with pytest.raises(ValueError, match="same axes and size"):
        join_channels([Stack([np.zeros((6, 8))], "YX"), Stack([np.zeros((6, 9))], "YX")])
