"""Draw plain beside cooperative: python benchmarks/cooperative_picture.py OUT.jpg

The fundus photograph is scikit-image's `retina`, by Mikael Häggström, CC0.
"""

import sys
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, draw, transform

from napari_divmbest import Segmenter

BACKGROUND = [
    [(80, 130), (65, 210), (80, 270)],
    [(180, 230), (225, 275), (255, 315)],
    [(240, 100), (215, 180)],
    [(410, 220), (410, 300)],
    [(185, 45), (185, 65), (230, 70)],
    [(30, 20), (100, 25)],
    [(20, 330), (70, 345)],
    [(225, 370), (225, 410)],
    [(105, 332), (122, 345)],
]
VESSELS = [
    [(36, 184), (43, 210), (46, 250)],
    [(130, 130), (129, 165), (120, 179)],
    [(358, 135), (359, 190), (353, 215)],
    [(375, 373), (405, 354)],
    [(275, 8), (300, 24)],
    [(140, 182), (180, 185)],
    [(98, 376), (130, 379)],
]


def main(output):
    image = transform.downscale_local_mean(data.retina()[250:1150, 160:1000], (2, 2, 1)) / 255
    scribbles = np.zeros(image.shape[:2], np.uint8)
    figure, panels = plt.subplots(1, 3, figsize=(12, 4.6), layout="constrained")
    for value, (strokes, colour) in enumerate([(BACKGROUND, "navy"), (VESSELS, "yellow")], 1):
        for stroke in strokes:
            panels[0].plot(*np.transpose(stroke)[::-1], color=colour)
            for start, end in pairwise(stroke):
                scribbles[draw.line(*start, *end)] = value
    panels[0].imshow(image)
    segmenter = Segmenter(image, channel_axis=-1)
    for panel, settings in zip(panels[1:], [{"slope": 1}, {}], strict=True):
        result = segmenter.segment(scribbles, m=1, reading="thin", **settings)
        panel.imshow(result.labels[0], cmap="gray")
    for panel, title in zip(panels, ["Scribbles", "Plain cut", "Cooperative cut"], strict=True):
        panel.set_title(title)
        panel.set_axis_off()
    figure.savefig(output, dpi=100, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    main(sys.argv[1])
