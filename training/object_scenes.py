"""Generated images of touching objects with their truth, and simulated strokes on any truth."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from skimage.draw import line_nd
from skimage.measure import label
from skimage.morphology import skeletonize

BACKGROUND, OBJECT, BORDER = 1, 2, 3


def scene(seed):
    """An image, its numbered objects and its spacing. One in five is a volume."""
    random = np.random.default_rng(seed)
    is_volume = seed % 5 == 4
    shares = [0.45, 0.08, 0.4, 0.07] if is_volume else [0.32, 0.22, 0.2, 0.26]
    layout = random.choice(["round", "rods", "sheet", "grains"], p=shares)
    if is_volume:
        spacing = (random.choice([1, 1, 2, 2.5, 4]), 1, 1)
        shape = (int(56 / spacing[0]), 80, 80)
        radius = between(random, 3.5, 5) if layout == "rods" else between(random, 5.5, 12)
    else:
        limits = {"round": (4, 24), "rods": (2.5, 9), "sheet": (6, 24), "grains": (6, 110)}
        radius, spacing = between(random, *limits[layout]), (1, 1)
        shape = (int(np.clip(radius * (30 if layout == "rods" else 16), 150, 330)),) * 2
    points = np.moveaxis(np.indices(shape, np.float32), 0, -1) * np.float32(spacing)
    arrange = tile if layout == "sheet" else scatter
    truth = arrange(random, points, spacing, radius, layout)
    image = render(random, truth, spacing, radius, layout)
    if (
        is_volume and random.random() < 0.4
    ):  # The file states no spacing, and the cells look squashed.
        spacing = (spacing[0] * between(random, 0.5, 2.5), 1, 1)
    return image, truth, tuple(map(float, spacing))


def between(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def field(random, shape, spacing, scale):
    """Smooth noise of unit deviation."""
    spectrum = np.fft.rfftn(random.standard_normal(shape, np.float32))
    spectrum = ndimage.fourier_gaussian(spectrum, np.divide(scale, spacing), shape[-1])
    spectrum.flat[0] = 0
    values = np.fft.irfftn(spectrum, shape, range(len(shape)))
    return values / (values.std() + 1e-20)


def warped(random, points, spacing, scale, amount):
    shifts = [field(random, points.shape[:-1], spacing, scale) for _ in spacing]
    return points + np.float32(amount) * np.stack(shifts, axis=-1)


def tile(random, points, spacing, radius, _):
    """Cells that fill the frame, or a piece of tissue."""
    shape, ndim = points.shape[:-1], len(spacing)
    extent = np.multiply(shape, spacing)
    count = int(extent.prod() / (radius * (1.77 if ndim == 2 else 1.61)) ** ndim) + 2
    centres = random.uniform(0, extent, (count, ndim))
    sample = random.uniform(0, extent, (40 * count, ndim))
    for _ in range(random.integers(1, 7)):  # Lloyd's rounds even out the sizes.
        nearest = KDTree(centres).query(sample)[1]
        sums = [np.bincount(nearest, axis, count) for axis in sample.T]
        centres = (np.transpose(sums) + centres) / (np.bincount(nearest, None, count) + 1)[:, None]
    points = warped(random, points, spacing, radius, radius * random.uniform(0, 0.35))
    cells = KDTree(centres).query(points)[1] + 1
    if random.random() < 0.45:  # Cells of very different sizes, and of any shape.
        pairs = random.permutation(KDTree(centres).query_pairs(2.2 * radius, output_type="ndarray"))
        pairs = pairs[: int(count * random.uniform(0.3, 0.7))]
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
        return connected_components(links, directed=False)[1][cells - 1] + 1
    if random.random() < (0.5 if ndim == 2 else 0.85):
        tissue = field(random, shape, spacing, max(2.5 * radius, 14))
        levels = tissue[*np.clip(centres / spacing, 0, np.subtract(shape, 1)).astype(int).T]
        cells *= np.append(False, levels > np.quantile(levels, random.uniform(0.3, 0.75)))[cells]
    return cells


def scatter(random, points, spacing, radius, layout):
    """Objects that lie alone, press on each other, or hide each other."""
    shape, ndim = points.shape[:-1], len(spacing)
    extent, is_rod = np.multiply(shape, spacing), layout == "rods"
    bend = random.uniform(0, 0.5 if is_rod else random.choice([0.1, 0.2, 0.45]))
    points = warped(random, points, spacing, radius * (5 if is_rod else 0.9), radius * bend)
    if layout == "grains":
        points = warped(random, points, spacing, radius / 8, radius * random.uniform(0, 0.03))
    truth, nearest = np.zeros(shape, np.int32), np.ones(shape, np.float32)
    variety = random.uniform(0.03, {"round": 0.45, "rods": 0.12, "grains": 0.7}[layout])
    stretch = random.uniform(1.5, 6) if is_rod else between(random, 0.05, 0.8)
    overlap = random.uniform(0.03, 0.2 if is_rod else 0.3)
    cover = random.uniform(0.25, 0.7) if is_rod else between(random, 0.04, 0.65)
    clumping, corners = random.choice([0.2, 0.7, 0.97]), random.choice([0, 0, 3, 4, 6])
    hides = layout == "grains" and random.random() < 0.5
    placed, covered = [], 0
    for _ in range(2500 if is_rod else 700):
        if covered > cover * truth.size and len(placed) > 1:
            break
        size = min(radius * np.exp(variety * random.normal()), extent.min() / 2.2)
        length = size * (1 + stretch * random.uniform(0.4, 1.2))
        centre, turn = random.uniform(0, extent), random.normal(size=(ndim, ndim))
        if placed and random.random() < clumping:
            other, axes, reach = placed[random.integers(len(placed))]
            way = random.normal(size=ndim)
            way /= np.linalg.norm(way)
            if is_rod:  # side by side, or end to end
                turn = axes + 0.12 * turn
                way = np.eye(ndim)[0] if random.random() < 0.3 else way * [0.4, *[9] * (ndim - 1)]
                way = way / max(np.linalg.norm(way[1:]), 1) * random.choice([-1, 1])
            steps = np.add(reach, [length, *[size] * (ndim - 1)]) * random.uniform(0.8, 1.08)
            centre = other + axes @ (way * steps)
        axes = np.linalg.qr(turn)[0]
        low, high = ((centre + side * 1.5 * length) / spacing for side in (-1, 1))
        box = tuple(map(slice, low.clip(0).astype(int), high.clip(0).astype(int)))
        offsets = (points[box] - np.float32(centre)) @ np.float32(axes / size)
        if is_rod:
            offsets[..., 0] = np.maximum(abs(offsets[..., 0]) - (length / size - 1), 0)
        else:
            offsets[..., 0] *= size / length
        distance = np.sqrt(np.einsum("...i,...i", offsets, offsets))
        if layout == "grains" and corners and ndim == 2:
            angles = np.arange(corners) * 2 * np.pi / corners
            flat = (offsets @ np.float32([np.cos(angles), np.sin(angles)])).max(axis=-1)
            distance = np.maximum(1.15 * flat, 0.75 * distance)
        inside = distance < 1
        taken = np.count_nonzero(truth[box][inside])
        if inside.sum() < 12 or taken > overlap * inside.sum():
            continue
        won = inside & (truth[box] == 0) if hides else distance < nearest[box]
        placed.append((centre, axes, [length, *[size] * (ndim - 1)]))
        truth[box][won], nearest[box][won] = len(placed), distance[won]
        covered += inside.sum() - taken
    return truth


def seams(truth):
    """The pixels of objects that lie beside another object."""
    cross = ndimage.generate_binary_structure(truth.ndim, 1)
    lowest = ndimage.minimum_filter(np.where(truth, truth, truth.max()), footprint=cross)
    return (truth > 0) & (ndimage.maximum_filter(truth, footprint=cross) > lowest)


def strangers(random, truth, spacing, radius):
    """Things that are as bright as objects but are none: lettering, and bodies of another size."""
    page = Image.new("1", truth.shape[:-3:-1])
    draw = ImageDraw.Draw(page)
    for _ in range(random.integers(1, 4)):
        place = random.uniform(0, 0.9, 2) * page.size
        if random.random() < 0.6:
            text = "".join(random.choice(list("abcemnuAB0125() "), random.integers(1, 6)))
            draw.text(place, text, 1, font_size=between(random, 12, 50), stroke_width=1)
        else:
            size = 2 * radius * random.choice([0.25, 3.5]) * random.uniform(0.7, 1.3, 2)
            random.choice([draw.ellipse, draw.rectangle])([*place, *(place + size)], 1)
    return np.array(page) & (ndimage.distance_transform_edt(truth == 0, spacing) > 3)


def render(random, truth, spacing, radius, layout):
    shape, inside, count = truth.shape, truth > 0, truth.max() + 1

    def noise(scale):
        return field(random, shape, spacing, scale)

    def blur(image, scale):
        return ndimage.gaussian_filter(np.float32(image), np.divide(scale, spacing))

    def sometimes(chance, low, high):
        return random.uniform(low, high) * (random.random() < chance)

    rim = seams(truth) | inside & ~ndimage.binary_erosion(inside, border_value=1)
    depth = ndimage.distance_transform_edt(~rim, spacing) + 0.5
    levels = np.exp(
        random.uniform(0.02, 0.5 if layout == "round" else 0.2) * random.normal(size=count)
    )
    dome = np.sqrt(np.minimum(depth / radius, 1) * (2 - np.minimum(depth / radius, 1)))
    body = inside * levels[truth] * (1 - sometimes(0.6, 0.1, 0.8) * (1 - dome))
    grain = noise(between(random, 0.7, max(radius / 3, 1)))
    body *= 1 + between(random, 0.02, 0.15 if layout == "rods" else 0.35) * grain
    spots = noise(max(radius / 5, 1)) > random.uniform(1, 2)
    body *= 1 + sometimes(0.35, -0.8, 0.8) * spots * (depth > radius / 4) * (layout != "rods")
    if layout != "rods" and radius > 9 and random.random() < 0.35:  # compartments, or a porous body
        mesh = np.exp(-((noise(radius * between(random, 0.07, 0.3)) / 0.3) ** 2))
        body *= 1 - random.uniform(0.3, 0.9) * mesh * (noise(radius / 2) > random.uniform(-2, 1))
    wall = np.exp(-((depth / between(random, 0.8, max(radius / 6, 1.2))) ** 2))
    wall *= np.clip(1 + random.uniform(0.1, 0.6) * noise(radius / 2), 0, None)
    style = random.random()
    if style < (0.85 if layout == "sheet" else 0.12):  # stained walls
        image = wall + body * random.choice([0.05, 0.15, 0.4])
        organelles = noise(between(random, 0.8, radius / 3 + 1)) > random.uniform(0.8, 2)
        image += sometimes(0.5, 0.2, 0.9) * organelles * inside
    elif style > 0.93:  # lit from one side
        relief = blur(body * dome, 1)
        image = radius / 2 * np.gradient(relief, axis=-1) + 0.3 * body
    else:
        image = body * (1 - sometimes(0.9 if layout == "rods" else 0.5, 0.1, 0.7) * wall)
        image -= sometimes(0.7 if layout == "rods" else 0.15, 0.2, 0.9) * blur(image, radius)
    image += sometimes(0.4, 0.1, 0.6) * blur(image, min(radius, 12) * random.uniform(0.3, 1))
    if random.random() < 0.45:  # debris
        specks = noise(between(random, 1, max(radius / 2, 1.5))) > random.uniform(2.2, 3.2)
        image += random.uniform(0.3, 1.2) * (specks & ~inside)
    if random.random() < 0.3:
        image += random.uniform(0.5, 1.2) * strangers(random, truth, spacing, radius)
    if random.random() < 0.2:  # a scale bar, or the edge of a chamber
        top, left = random.integers(0, shape[-1], 2)
        bar = np.s_[..., top : top + random.integers(2, 14), left : left + random.integers(20, 200)]
        image[bar] += random.uniform(-1, 1.5) * ~inside[bar]
    image += between(random, 0.005, 0.12) * noise(between(random, 1, 3 * radius))
    image = blur(image, between(random, 0.5, max(min(radius / 5, 2.5), 0.9)))
    if truth.ndim == 3:  # A microscope blurs along its axis, and sees less the deeper it looks.
        image = blur(image, (random.uniform(0, 3), 0, 0))
        image *= np.geomspace(1, random.uniform(0.25, 1), len(image))[:, None, None]
    image = (image + 0.3) * np.exp(sometimes(0.5, 0, 0.2) * noise(shape[-1] / 4))
    shot = np.sqrt(abs(image)) if random.random() < 0.5 else 1
    image += between(random, 0.01, 0.22) * shot * random.standard_normal(shape)
    return np.float32(image * random.choice([-1, 1]))


def strokes(truth, seed):
    """Strokes in one style: along skeletons, straight, dabbed or through many objects."""
    random = np.random.default_rng(seed)
    scribbles = np.zeros(truth.shape, np.uint8)
    planes = [...]
    if truth.ndim == 3:
        filled = np.flatnonzero(truth.any(axis=(1, 2)))
        planes = np.unique(filled[(len(filled) * np.array([0.3, 0.5, 0.7])).astype(int)])
    style = random.choice(["skeleton", "line", "dab", "swipe"], p=[0.45, 0.3, 0.15, 0.1])
    has_borders = random.random() < 0.65
    for plane in planes:
        paint_plane(random, truth[plane], scribbles[plane], style, has_borders)
    return scribbles


def paint_plane(random, truth, scribbles, style, has_borders):
    def paint(path, value, allowed):
        scribbles[ndimage.binary_dilation(path) & allowed] = value

    def pieces(lines, most, reach):
        points, path = np.argwhere(lines), np.zeros_like(lines)
        for centre in random.permutation(points)[:most]:
            near = np.zeros_like(lines)
            near[*points[np.linalg.norm(points - centre, axis=1) < reach].T] = True
            near = label(near)
            path |= near == near[*centre]
        return path

    walls, side = seams(truth), max(truth.shape)
    if (truth == 0).mean() < 0.03:
        paint(pieces(skeletonize(walls), 5, side / 14), BACKGROUND, True)
    else:
        paint(
            pieces(skeletonize(truth == 0), random.integers(3, 7), side / 9), BACKGROUND, truth == 0
        )
        if has_borders:
            paint(pieces(skeletonize(walls), random.integers(2, 6), side / 14), BORDER, truth > 0)
    sizes = np.bincount(truth.ravel())
    numbers = np.flatnonzero(sizes[1:] >= np.median(sizes[1:][sizes[1:] > 0]) / 3) + 1
    for number in random.permutation(numbers)[: random.choice([2, 3, 4, 6, 6, 6])]:
        depth = ndimage.distance_transform_edt(np.pad(truth == number, 1))[1:-1, 1:-1]
        allowed = depth > min(1.5, depth.max() / 2)
        centre = random.permutation(np.argwhere(depth >= 0.8 * depth.max()))[0]
        if style == "skeleton":
            path = pieces(skeletonize(allowed), 1, side / 7)
        else:
            reach = {"dab": 0.15, "line": 1.5, "swipe": 3}[style] * depth.max()
            way = random.normal(size=2)
            ends = centre + np.outer([-1, 1], way / np.linalg.norm(way) * reach)
            path = np.zeros_like(allowed)
            path[line_nd(*ends.clip(0, np.subtract(truth.shape, 1)), endpoint=True)] = True
            allowed = truth > 0 if style == "swipe" else depth > depth.max() / 3
        paint(path, OBJECT, allowed)
