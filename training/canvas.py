"""The grid on which a generated scene is laid out."""

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from napari_divmbest.arrays import interpolate


class Canvas:
    """A grid with a spacing, on which materials are laid. Material 0, of class 1, fills it."""

    def __init__(self, random, shape, spacing):
        self.random, self.shape, self.spacing = random, shape, np.array(spacing)
        self.extent = self.spacing * shape
        self.side = self.extent[-2:].min()
        self.places = (np.indices(shape).T * self.spacing).T.astype(np.float32)
        self.pieces = np.zeros(shape, np.int32)
        self.materials, self.classes = [0], [1]  # of each piece
        self.boxiness = random.choice([0, 0.3, 0.9], p=[0.65, 0.25, 0.1])
        self.strengths = {}  # of the pieces that are fainter than their material
        self.softness = 0  # of the materials' edges, in pixels
        self.generosity = random.choice([0, 1], p=[0.7, 0.3])  # pixels that people add to outlines

    def between(self, low, high):
        """A number whose logarithm is uniform."""
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def chance(self, probability):
        return self.random.random() < probability

    def noise(self, scale, stretch=1.0, roughness=4):
        """Of deviation 1, with features `scale` across and `stretch` times as long."""
        thinning = np.clip(scale // 5 // self.spacing, 1, np.floor_divide(self.shape, 8).clip(1))
        shape, steps = np.ceil(self.shape / thinning).astype(int), self.spacing * thinning
        axes = [fft.fftfreq(n, step) for n, step in zip(shape, steps, strict=True)]
        axes[-1] = fft.rfftfreq(shape[-1], steps[-1])
        waves = np.meshgrid(*(axis.astype(np.float32) for axis in axes), indexing="ij", sparse=True)
        along = sum(wave * float(w) for wave, w in zip(waves, self.direction(), strict=True))
        squares = sum(wave**2 for wave in waves) + (stretch**2 - 1) * along**2
        gain = (1 + squares * float(4 * scale) ** 2) ** (-roughness / 2)
        gain.flat[0] = 0
        phases = self.random.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)
        field = fft.irfftn(phases[..., 0] * gain, shape.tolist())
        field /= field.std() + 1e-30
        if field.shape == tuple(self.shape):
            return field
        places = [np.linspace(0, few - 1, n) for few, n in zip(shape, self.shape, strict=True)]
        return interpolate(field, places)

    def blurred(self, array, deviation):
        axes = range(-len(self.shape), 0)
        return ndimage.gaussian_filter(array, deviation / self.spacing, axes=axes, truncate=3)

    def places_of(self, pixels):
        return self.places.reshape(len(self.shape), -1).take(pixels, axis=1).T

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

    def lay_each(self, numbers, mask, materials, values):
        """Within the mask, a piece for each of the `numbers`, which count from 0."""
        self.pieces[mask] = len(self.classes) + numbers[mask]
        materials, values = np.broadcast_arrays(materials, values)
        self.materials += materials.tolist()
        self.classes += values.tolist()

    def cover(self, mask, material, window=...):
        """Hide what lies there, which keeps its class."""
        below = np.array(self.classes)[self.pieces[window]]
        for value in np.unique(below[mask]):
            self.lay(mask & (below == value), material, value, window)

    def labels(self):
        return np.array(self.classes, np.uint8)[self.pieces]

    def path(self, start, heading, length, bend):
        turns = self.random.normal(0, bend, (max(int(length), 2), len(self.shape)))
        headings = heading + turns.cumsum(axis=0)
        return start + (headings / np.linalg.norm(headings, axis=1, keepdims=True)).cumsum(axis=0)

    def crossing(self, bend, heading=None):
        """A path from one side to another."""
        heading = self.direction() if heading is None else heading
        path = self.path(0, heading, self.side * 2, bend)
        return path - path[len(path) // 2] + self.point()

    def near(self, paths, reach):
        places = (np.concatenate(paths) / self.spacing).astype(int)
        clear = np.ones(self.shape, bool)
        clear[*places[((places >= 0) & (places < self.shape)).all(axis=1)].T] = False
        return ~clear.all() & (ndimage.distance_transform_edt(clear, self.spacing) <= reach)

    def ellipsoid(self, places, centre, radius, stretch, heading=None):
        """A window, and in it the distance from the centre in radii. Some have corners."""
        reach = 1.8 * radius * stretch + 2
        window = tuple(
            slice(max(int((at - reach) / step), 0), max(int((at + reach) / step) + 1, 0))
            for at, step in zip(centre, self.spacing, strict=True)
        )
        offsets = (places[:, *window].T - centre.astype(np.float32)).T
        if self.chance(self.boxiness):
            axes = np.linalg.qr(self.random.normal(size=(len(offsets),) * 2))[0]
            axes[0] /= stretch
            corner = self.direction() * self.random.uniform(0, 1.5)
            depth = abs(np.tensordot(axes, offsets, 1)).max(axis=0)
            return window, np.maximum(depth, np.tensordot(corner, offsets, 1)) / radius
        along = np.tensordot(self.direction() if heading is None else heading, offsets, 1)
        squares = (offsets**2).sum(axis=0) - (1 - stretch**-2) * along**2
        return window, np.sqrt(np.maximum(squares, 0)) / radius

    def cells(self, count, bend):
        """Each pixel's nearest of `count` points, and how much farther the second is."""
        size = (self.extent.prod() / count) ** (1 / len(self.shape))
        places = self.warped(size, bend * size).reshape(len(self.shape), -1).T
        far, nearest = KDTree([self.point() for _ in range(count)]).query(places, 2)
        return nearest[:, 0].reshape(self.shape), (far[:, 1] - far[:, 0]).reshape(self.shape)
