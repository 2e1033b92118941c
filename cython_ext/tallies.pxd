"""The columns in which a region's pixels, and the faces between pixels, are added up."""

cdef enum:  # Sums over pixels or faces. The first six are those of the maps.
    INSIDE, OUTSIDE, TONE, SLOPE, VALLEY, RIDGE
    DEPTH, CLASSED, STROKED, WALLED, AREA
    DEEPEST  # a maximum
    SUMS
    MAPS = 6

cdef enum:  # A region: the sums of its pixels, and then these.
    OUTER = 12  # the sums of its faces with the background
    INNER = 24  # and with other regions
    FIRST = 36  # moments
    SECOND = 39
    TONE_SQUARED = 45
    FRAME = 46  # the area of its faces on the image's edge
    HELD = 47  # how many strokes it holds, in parts
    REGION = 48
