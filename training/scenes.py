"""Generated scenes, in 2D and 3D, of which the truth is known.

A layout says which material lies where, and which class each material belongs to. `render` then
gives the materials their looks, and spoils the picture as an instrument would.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

MOST_CLASSES = 5
_SIDES = {128: 0.07, 192: 0.15, 256: 0.28, 320: 0.28, 448: 0.22}  # and how often


class Canvas:
    """A grid with a spacing, on which materials are laid. Material 0, of class 1, fills it."""

    def __init__(self, random, shape, spacing):
        self.random, self.shape, self.spacing = random, shape, np.array(spacing)
        self.extent = self.spacing * shape
        self.side = self.extent[-2:].min()
        self.places = (np.indices(shape).T * self.spacing).T.astype(np.float32)
        self.pieces = np.zeros(shape, np.int32)
        self.materials, self.classes = [0], [1]  # of each piece

    def between(self, low, high):
        """A number whose logarithm is uniform."""
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def chance(self, probability):
        return self.random.random() < probability

    def noise(self, scale, stretch=1.0, roughness=4):
        """Of deviation 1, with features `scale` across and `stretch` times as long."""
        axes = [fft.fftfreq(n, step) for n, step in zip(self.shape, self.spacing, strict=True)]
        axes[-1] = fft.rfftfreq(self.shape[-1])
        waves = np.meshgrid(*(axis.astype(np.float32) for axis in axes), indexing="ij", sparse=True)
        along = sum(wave * float(w) for wave, w in zip(waves, self.direction(), strict=True))
        squares = sum(wave**2 for wave in waves) + (stretch**2 - 1) * along**2
        gain = (1 + squares * float(4 * scale) ** 2) ** (-roughness / 2)
        gain.flat[0] = 0
        phases = self.random.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)
        field = fft.irfftn(phases[..., 0] * gain, self.shape)
        return field / (field.std() + 1e-30)

    def direction(self):
        vector = self.random.normal(size=len(self.shape))
        return vector / np.linalg.norm(vector)

    def point(self, margin=0.0):
        return self.random.uniform(margin, 1 - margin, len(self.shape)) * self.extent

    def warped(self, scale, amount):
        return self.places + np.array([amount * self.noise(scale) for _ in self.shape])

    def lay(self, mask, material, value, window=...):
        self.pieces[window][mask] = len(self.classes)
        self.materials.append(material)
        self.classes.append(value)

    def ellipsoid(self, places, centre, radius, stretch):
        """A window, and in it the distance from the centre in radii."""
        reach = 1.8 * radius * stretch + 2
        window = tuple(
            slice(max(int((at - reach) / step), 0), max(int((at + reach) / step) + 1, 0))
            for at, step in zip(centre, self.spacing, strict=True)
        )
        offsets = (places[:, *window].T - centre.astype(np.float32)).T
        along = np.tensordot(self.direction(), offsets, 1)
        squares = (offsets**2).sum(axis=0) - (1 - stretch**-2) * along**2
        return window, np.sqrt(np.maximum(squares, 0)) / radius

    def cells(self, count, bend):
        """Each pixel's nearest of `count` points, and how much farther the second is."""
        size = (self.extent.prod() / count) ** (1 / len(self.shape))
        places = self.warped(size, bend * size).reshape(len(self.shape), -1).T
        far, nearest = KDTree([self.point() for _ in range(count)]).query(places, 2)
        return nearest[:, 0].reshape(self.shape), (far[:, 1] - far[:, 0]).reshape(self.shape)

    def clutter(self, materials, count):
        """Things that belong to the background."""
        places = self.warped(self.side / 6, self.side / 40)
        for _ in range(count):
            radius, stretch = self.side * self.between(0.02, 0.3), self.between(1, 5)
            window, depth = self.ellipsoid(places, self.point(), radius, stretch)
            self.lay(depth < 1, self.random.choice(materials), 1, window)


def many_objects(canvas):
    """Nuclei, grains or cells, perhaps with a core, and perhaps among things of another sort."""
    radius, stretch = canvas.between(3, canvas.side / 7), canvas.between(1, 4)
    stretch = stretch if canvas.chance(0.4) else 1.3
    if canvas.chance(0.25):
        canvas.clutter([4, 5], canvas.random.integers(1, 10))
    places = canvas.warped(2 * radius, radius * canvas.between(0.03, 0.2))
    room = np.prod(np.maximum(canvas.extent / (1.8 * radius), 1)) / stretch
    count = int(np.clip(room * canvas.between(0.03, 0.9), 4, 400))
    core = canvas.random.uniform(0.4, 0.8) * canvas.chance(0.35)
    shell_class, core_class = [(2, 2), (2, 3), (2, 3), (1, 2), (2, 1)][canvas.random.integers(5)]
    other_class = canvas.random.choice([0, 0, 0, 0, 0, 1, 3])
    for _ in range(count):
        size = radius * canvas.between(0.65, 1.4)
        window, depth = canvas.ellipsoid(places, canvas.point(), size, stretch)
        if other_class and canvas.chance(0.4):
            canvas.lay(depth < 1, 3, other_class, window)
            continue
        canvas.lay(depth < 1, 1, shell_class if core else 2, window)
        if core:
            canvas.lay(depth < core, 2, core_class, window)


def one_object(canvas):
    """A body of many parts, with limbs, before a background that shares some of its looks."""
    behind = [0, 4, 5, 6, 7, 1][: canvas.random.integers(2, 7)]
    if canvas.chance(0.5):  # a horizon
        height = canvas.places[-2] + canvas.noise(canvas.side / 3) * canvas.side / 30
        canvas.lay(height > canvas.point(0.2)[-2], 4, 1)
    canvas.clutter(behind, canvas.random.integers(25))
    radius, centre = canvas.side * canvas.between(0.11, 0.3), canvas.point(0.35)
    places = canvas.warped(radius, radius * canvas.between(0.02, 0.15))
    window, depth = canvas.ellipsoid(places, centre, radius, canvas.between(1, 2))
    canvas.lay(depth < 1, 1, 2, window)
    own = [1, 2, 3, 8, 9, 5][: canvas.random.integers(2, 7)]
    for _ in range(canvas.random.integers(7) * canvas.chance(0.7)):
        at = centre + canvas.direction() * radius * canvas.random.uniform(0.2, 1.1)
        size = radius * canvas.between(0.06, 0.6)
        window, depth = canvas.ellipsoid(places, at, size, canvas.between(1, radius / size))
        canvas.lay(depth < 1, canvas.random.choice(own), 2, window)
    body = np.array(canvas.classes)[canvas.pieces] == 2
    for _ in range(canvas.random.integers(20) * canvas.chance(0.7)):  # markings
        at = centre + canvas.direction() * radius * canvas.random.uniform(0.1, 1.3)
        size = radius * canvas.between(0.05, 0.5)
        window, depth = canvas.ellipsoid(places, at, size, canvas.between(1, 4))
        canvas.lay((depth < 1) & body[window], canvas.random.choice(own), 2, window)


def capsule(canvas):
    """A thing that only its broken wall sets apart, with the same sorts of stuff on both sides."""
    canvas.clutter([0, 4, 5], canvas.random.integers(3, 25))
    radius = canvas.side * canvas.between(0.12, 0.33)
    places = canvas.warped(radius, radius * canvas.between(0.01, 0.08))
    window, depth = canvas.ellipsoid(places, canvas.point(0.38), radius, canvas.between(1, 1.5))
    stuff = np.digitize(canvas.noise(radius * canvas.between(0.2, 1))[window], [-0.4, 0.6])
    for index, material in enumerate(canvas.random.choice([0, 2, 2, 4, 5], 3)):
        canvas.lay((depth < 1) & (stuff == index), material, 2, window)
    is_whole = canvas.noise(radius)[window] < canvas.random.uniform(0.3, 2)
    canvas.lay((abs(depth - 0.97) < canvas.between(0.02, 0.08)) & is_whole, 1, 2, window)


def organ(canvas):
    """Small nested parts on a larger body, among parts that look like them."""
    places = canvas.warped(canvas.side / 8, canvas.side / 80)
    window, depth = canvas.ellipsoid(places, canvas.point(0.45), canvas.side * 0.42, 1.3)
    canvas.lay(depth < 1, 4, 1, window)
    canvas.clutter([1, 2, 3, 4, 5], canvas.random.integers(2, 16))
    radius, centre = canvas.side * canvas.between(0.06, 0.25), canvas.point(0.35)
    if canvas.chance(0.6):
        beside = centre + canvas.direction() * radius * 1.1
        window, depth = canvas.ellipsoid(places, beside, radius * 0.8, canvas.between(1, 2))
        canvas.lay(depth < 1, canvas.random.integers(1, 4), canvas.random.choice([1, 4, 4]), window)
    window, depth = canvas.ellipsoid(places, centre, radius, canvas.between(1, 2))
    canvas.lay(depth < 1, 1, 2, window)
    if canvas.chance(0.7):
        inner = canvas.random.choice([2, 2, 4]), canvas.random.choice([2, 3, 3])
        canvas.lay(depth < canvas.random.uniform(0.5, 0.9), *inner, window)


def one_of_many(canvas):
    """One cell, or a few, of a tissue of look-alikes."""
    count = int(canvas.between(6, 60))
    nearest, gap = canvas.cells(count, 0.08)
    is_inside = gap > canvas.between(1.5, 6)
    middle = tuple((canvas.point(0.3) / canvas.spacing).astype(int))
    chosen = {nearest[middle]: 2}
    for value in range(3, 3 + canvas.random.integers(3) * canvas.chance(0.4)):
        chosen.setdefault(canvas.random.integers(count), value)
    for cell in range(count):
        canvas.lay((nearest == cell) & is_inside, 1, chosen.get(cell, 1))


def layers(canvas):
    """Strata, of which some look alike."""
    normal = canvas.direction() * ([0.2] * (len(canvas.shape) - 2) + [1, 1])
    height = np.tensordot(normal / np.linalg.norm(normal), canvas.places, 1)
    height += canvas.noise(canvas.side) * canvas.side * canvas.between(0.01, 0.06)
    count = canvas.random.integers(2, 7)
    levels = np.quantile(height, np.cumsum(canvas.random.dirichlet([3] * (count + 1)))[:-1])
    for index, level in enumerate(levels):
        is_last = index == count - 1 and canvas.chance(0.6)
        above = height + canvas.noise(canvas.side / 4) * canvas.side / 150 > level
        material = 1 + index % 2 + 2 * canvas.chance(0.4)
        canvas.lay(above, *((0, 1) if is_last else (material, index + 2)))


def walls(canvas):
    """Cells that fill the frame. The object is either their walls or their insides."""
    count = int(canvas.between(8, 200))
    nearest, gap = canvas.cells(count, canvas.between(0.02, 0.15))
    is_wall = gap < canvas.between(2, 10) * np.exp(0.25 * canvas.noise(20))
    wall, inside = (2, 1) if canvas.chance(0.55) else (1, 2)
    for cell in range(count):
        canvas.lay(nearest == cell, 2 * canvas.chance(0.15), inside)
    canvas.lay(is_wall, 1, wall)


def lines(canvas):
    """Vessels, fibres, cracks or roads."""
    if canvas.chance(0.4):
        canvas.clutter([0, 4, 5, 6], canvas.random.integers(1, 30))
    width, bend = canvas.between(0.9, 6), canvas.between(0.003, 0.12)
    steps = np.arange(int(canvas.side * 1.5))[:, None]
    for thickness in width * np.array([0.5, 1, 1.4]):
        clear = np.ones(canvas.shape, bool)
        for _ in range(int(canvas.between(1, 2 + 20 / width))):
            turns = canvas.random.normal(0, bend, (len(steps), len(canvas.shape)))
            headings = canvas.direction() + turns.cumsum(axis=0)
            path = (headings / np.linalg.norm(headings, axis=1, keepdims=True)).cumsum(axis=0)
            path = ((path - path[len(path) // 2] + canvas.point()) / canvas.spacing).astype(int)
            clear[*path[((path >= 0) & (path < canvas.shape)).all(axis=1)].T] = False
        canvas.lay(ndimage.distance_transform_edt(clear, canvas.spacing) <= thickness, 1, 2)


def phases(canvas):
    """Materials that wind through one another, as in an alloy, a rock or a tissue."""
    for value in range(2, canvas.random.choice([3, 3, 4, 5])):
        scale, stretch = canvas.between(4, canvas.side / 2), canvas.between(1, 2)
        field = canvas.noise(scale, stretch, canvas.random.uniform(3, 8))
        canvas.lay(field > canvas.random.uniform(-0.2, 1.5), value - 1, value)


def regions(canvas):
    """A few large regions, each of one material or several, with no background."""
    count = canvas.random.integers(3, 14)
    nearest, _ = canvas.cells(count, 0.12)
    classes = canvas.random.integers(2, 7)
    for cell in range(count):
        value = cell % classes
        canvas.lay(nearest == cell, value + classes * canvas.chance(0.3), value + 1)


LAYOUTS = (many_objects,) * 5 + (one_object,) * 4 + (organ, lines) * 2
LAYOUTS += (capsule, one_of_many, layers, walls, phases, regions)


def _texture(canvas):
    scale = canvas.between(0.7, 14)
    stretch = canvas.between(1, 6) if canvas.chance(0.3) else 1
    field = canvas.noise(scale, stretch, canvas.random.uniform(1.3, 5))
    shapes = (field, field, np.tanh(3 * field), 2 * np.maximum(field - 0.8, 0), abs(field) - 0.8)
    return shapes[canvas.random.integers(len(shapes))] * canvas.random.choice([-1, 1])


def render(canvas, glows, is_shaded):
    """An image of the canvas, with its channels first. What `glows` is bright on black.

    In one that `is_shaded`, the light varies far more than the materials do.
    """
    random, pieces = canvas.random, canvas.pieces
    channels = random.choice([1, 1, 1, 1, 3, 3, 3, 2])
    saturation = canvas.between(0.15, 1.2) * (channels > 1)

    def hues(count):
        return random.normal(size=(count, 1)) + saturation * random.normal(size=(count, channels))

    materials = np.array(canvas.materials)
    looks = 0.2 * hues(materials.max() + 1)
    spread = canvas.between(0.03, 0.35)
    if glows:
        looks, spread = abs(looks) - 0.4, canvas.between(0.1, 0.7)
        looks[0], looks[4:] = -0.45, -0.4 + 0.15 * looks[4:]
    elif canvas.chance(0.2):  # Little but the texture or the outline tells the objects apart.
        looks[1:3] = looks[0] + 0.2 * (looks[1:3] - looks[0])
    colours = looks[0] + (looks[materials] - looks[0]) * np.exp(
        spread * random.normal(size=(len(materials), 1))
    )
    colours += 0.1 * spread * hues(len(colours))
    image = (0.5 + colours).astype(np.float32)[pieces]
    material_map, busy = materials[pieces], canvas.between(0.015, 0.12)
    textures = [_texture(canvas) for _ in range(4)]
    for material in np.unique(materials):
        where = material_map == material
        for texture in random.choice(4, 2, replace=False):
            amount = busy * canvas.between(0.15, 1.5) * np.sign(hues(1) + 2 * random.normal())
            image[where] += (
                textures[texture][where][:, None] * amount * (2 * image[where] if glows else 1)
            )
    image = np.ascontiguousarray(np.moveaxis(image, -1, 0))

    def blurred(array, deviation):
        return ndimage.gaussian_filter(
            array, deviation / canvas.spacing, axes=range(-pieces.ndim, 0)
        )

    if canvas.chance(0.7 if glows else 0.15):  # Things fade towards their edge.
        fullness = blurred((pieces > 0).astype(np.float32), canvas.between(1, 5))
        fading = (pieces > 0) * np.minimum((1 - fullness) * random.uniform(0.8, 2), 0.85)
        image += (0.5 + looks[0].reshape(-1, *[1] * pieces.ndim) - image) * fading
    if not glows and canvas.chance(0.45):  # a rim, broken in places
        is_rim = pieces != ndimage.maximum_filter(pieces, [1] * (pieces.ndim - 2) + [2, 2])
        rim = blurred(is_rim.astype(np.float32), canvas.between(0.6, 2.5))
        image += rim * (1 + 0.5 * canvas.noise(15)) * random.normal(-0.2, 0.4)
    if canvas.chance(0.2):  # the halo of phase contrast, or the glow of what is out of focus
        image += random.uniform(-0.9 * (not glows), 0.9) * (
            blurred(image, canvas.between(2, 8)) - image.mean()
        )
    if not glows and canvas.chance(0.07):  # relief
        image = 0.5 + 0.15 * image + 2 * np.gradient(blurred(image, 1), axis=-1)
    image = blurred(image, canvas.between(0.4, 2.2))
    if is_shaded:
        mean = image.mean(axis=tuple(range(1, image.ndim)), keepdims=True)
        image = mean + (image - mean) * canvas.between(0.2, 0.6)
        for scale in 1, 0.25:
            tint = (0.15 * scale**0.5 * (1 + 0.3 * hues(1)[0])).reshape(mean.shape)
            image *= np.exp(tint * canvas.noise(canvas.side * scale))
    elif canvas.chance(0.5):  # uneven light
        image *= np.exp(canvas.noise(canvas.side * 0.7) * canvas.between(0.03, 0.35))
    if canvas.chance(0.15):  # speckle
        image *= np.exp(canvas.noise(canvas.between(1, 4), 2) * canvas.between(0.05, 0.35))
    image += random.standard_normal(image.shape, np.float32) * canvas.between(
        0.003, 0.02 if glows or is_shaded else 0.06
    )
    if canvas.chance(0.1):  # a round field of view
        offsets = (canvas.places[-2:].T / canvas.extent[-2:] - 0.5).T
        is_outside = np.linalg.norm(offsets, axis=0) > random.uniform(0.45, 0.6)
        image[:, is_outside], pieces[is_outside] = 0, 0
    return np.maximum(image, 0) ** canvas.between(0.7, 1.6)


def generate(random, is_volume=False, layouts=LAYOUTS, sides=_SIDES):
    """An image with its channels first, its truth, whose classes count from 1, and its spacing."""
    while True:
        if is_volume:
            step = random.choice([1, 1, 2, 3, 6, 10])
            shape = (max(8, int(random.integers(30, 56) / step)), *random.choice([48, 64, 96], 2))
            canvas = Canvas(random, shape, (float(step), 1.0, 1.0))
        else:
            side = random.choice(list(sides), p=list(sides.values()))
            canvas = Canvas(random, (side, side + 32 * random.integers(3)), (1.0, 1.0))
        layout = random.choice(layouts)
        layout(canvas)
        glows = canvas.chance({many_objects: 0.4, lines: 0.15}.get(layout, 0.07))
        image = render(
            canvas, glows, not glows and canvas.chance(0.55 if layout is lines else 0.08)
        )
        truth = np.minimum(canvas.classes, MOST_CLASSES)[canvas.pieces]
        if layout is not lines and canvas.chance(0.3):  # People draw outlines generously.
            grown = ndimage.maximum_filter(truth, 3, axes=(-2, -1))
            truth = np.where(truth == 1, grown, truth)
        sizes = np.bincount(truth.ravel())
        if sizes[1] and len(sizes) > 2 and sizes[sizes > 0].min() > 60:
            truth = np.cumsum(sizes > 0).astype(np.uint8)[truth]
            return image.astype(np.float32), truth, tuple(canvas.spacing.tolist())
