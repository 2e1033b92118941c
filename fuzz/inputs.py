"""Awkward arguments, and what counts as a proper refusal of them."""

import traceback
from contextlib import contextmanager
from pathlib import Path

import numpy as np

INTEGERS = ["?", "i1", "u1", "i2", "u2", "i4", "i4", "i4", "u4", "i8", "i8", "u8", ">i4"]
FLOATS = ["f2", "f4", "f8", "f8", "f8", ">f8"]
JUNK = [None, "text", -1, 0, 2.5, 2**70, np.nan, np.inf, 1j, [], [[]], [1, [2]], {}, True]


def pick(rng, options):
    return options[rng.integers(len(options))]


def numbers(rng, shape, *, signed=False, kinds=INTEGERS + FLOATS):
    """Mostly small numbers, but also the ends of the dtype's range and a mix of scales."""
    dtype = np.dtype(pick(rng, kinds))
    values = rng.integers(-9 if signed and dtype.kind in "if" else 0, 10, shape)
    if dtype.kind == "b":
        return values > 4
    if dtype.kind == "f":
        most = np.finfo(dtype).maxexp - 5
        power = pick(rng, [0, 0, 0, rng.integers(-most, most), rng.integers(-12, 11, shape)])
        power += (rng.random(shape) < pick(rng, [0, 0, 0.2])) * rng.integers(0, 200)
        values = np.ldexp(values * pick(rng, [1, rng.random(shape)]), np.minimum(power, most))
        return values.astype(dtype)
    values = values.astype(dtype)
    extreme = np.iinfo(dtype).max >> pick(rng, [0, 1, 2, 3, 4, 5, 6, 7, int(rng.integers(40))])
    values[rng.random(shape) < pick(rng, [0, 0, 0.2, 0.9])] = extreme
    return values


def relaid(rng, array):
    """The same values in some other layout, read-only so that a write to them is an error."""
    layout = rng.integers(7)
    if layout == 0:
        array = np.asfortranarray(array)
    elif layout == 1:
        array = np.repeat(array[::-1], 2, axis=0)[::-2]
    elif layout == 2:
        unaligned = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)
        array = unaligned.reshape(array.shape)
    view = array.view()
    view.flags.writeable = False
    return view


def spoiled(rng, value):
    """Something that a user might pass by mistake in place of `value`."""
    if not isinstance(value, np.ndarray) or not value.size or rng.random() < 0.25:
        return pick(rng, JUNK)
    changed = value.astype(pick(rng, [float, float, complex, object]))
    changed.flat[rng.integers(value.size)] = pick(rng, [np.nan, np.inf, -np.inf, -1, 0.5, 1e300])
    return pick(
        rng,
        [
            changed,
            changed,
            value[1:],
            value[..., :-1],
            value[None],
            value[:0],
            value.T,
            value.ravel(),
            value.astype(str),
            np.full(value.shape, pick(rng, [-1, -(2**63), 2**31, 2**63 - 1])),
        ],
    )


def spoil_one(rng, arguments, chance=0.15):
    """Perhaps spoil one of the keyword arguments, in place, and say whether."""
    if rng.random() >= chance:
        return False
    name = pick(rng, list(arguments))
    arguments[name] = spoiled(rng, arguments[name])
    return True


@contextmanager
def may_refuse(is_spoiled=False):
    """Let the package's own refusals pass, and Python's or NumPy's too if the input is spoiled."""
    try:
        yield
    except (ValueError, TypeError, OverflowError, MemoryError) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        if not (_is_deliberate(last) or (is_spoiled and last.filename.endswith(".py"))):
            raise


def _is_deliberate(frame):
    """Two kernels refuse users' costs. An error from any other is a fault."""
    if (name := Path(frame.filename).name) in ("checks.pyx", "rounding.pyx"):
        source = (Path(__file__).parents[1] / "cython_ext" / name).read_text().splitlines()
        return source[frame.lineno - 1].lstrip().startswith("raise ")
    return "napari_divmbest" in frame.filename and frame.line.startswith("raise ")
