"""The limits that hold a solve's time and memory down."""

MOST_PIXELS_SIDE_BY_SIDE = 2**21  # Larger images solve one energy at a time.
_MOST_PIXELS_OFFERED_THIN = 2**23


def offers_thin(pixels: int, classes: int) -> bool:
    """Whether a cooperative reading is tried unasked. Otherwise it costs more than all the rest."""
    return classes == 2 and pixels <= _MOST_PIXELS_OFFERED_THIN
