"""Reading another image as a model needs it: its axes, channels and pixel size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import settled_by
from ..io.images import as_image, read_stored
from ..segmentation.axes import axes_that_suit, shape_text
from ..segmentation.fingerprints import fingerprint
from ..segmentation.model import Model
from ..segmentation.stack import Stack
from .channels import with_named_channels

_NOTABLE_ZOOM, _LARGEST_ZOOM = 1.5, 8


@dataclass(frozen=True)
class Overrides:
    """What the user says of the images, in place of what their files do."""

    axes: str | None = None
    spacing: Sequence[float] | None = None
    channels: Sequence[str] = ()
    level: int = 0

    def read(self, path: Path, position: str, model: Model) -> tuple[Stack, str]:
        """The image as the model takes it, and the fingerprint of all of it."""
        stored = read_stored(path, position or None)
        image = as_image(stored, self.axes)
        source = fingerprint(image.pixels)
        has_the_channels = image.with_channels(model.channel_names) is not image
        axes = axes_that_suit(stored.shape, stored.stated_axes, model.channels, model.ndim)
        if image.doubt and not has_the_channels and axes:
            doubt = f"Its axes are not named, and were taken as {axes} to suit the model."
            image = replace(as_image(stored, axes), doubt=doubt)
        if len(image.space_axes) < model.ndim and 1 in stored.shape:
            image = image.with_axis("Z")
        return with_channels_of(model, self.applied_to(image)), source

    def applied_to(self, image: Stack) -> Stack:
        if self.spacing:
            image = image.with_spacing(self.spacing, "micrometer")
        if self.channels:
            if len(self.channels) != image.length("C"):
                raise ValueError(
                    f"It has {image.length('C')} channel(s), and {len(self.channels)} were named."
                )
            image = replace(image, channel_names=tuple(self.channels))
        return image.at_level(self.level)


def with_channels_of(model: Model, image: Stack) -> Stack:
    """The image with the model's channels: in its order, without opacity, or grey if it was."""
    image = with_named_channels(image, model.channel_names)
    pixels = image.pixels
    if image.rgb and image.length("C") > model.channels:
        if model.channels == 3:
            image = replace(image, levels=[pixels[..., :3]])
        elif model.channels == 1 and (pixels[..., :3] == pixels[..., :1]).all():
            image = image.take("C", 0)
    if (image.length("C"), len(image.space_axes)) != (model.channels, model.ndim):
        message = (
            f"The model is for {model.ndim}D images with {model.channels} channel(s), and this "
            f"one is {image.axes} {shape_text(image.shape)}. If those axes are wrong, correct them."
        )
        raise settled_by(ValueError(message), "axes")
    return image


def spacing_for(model: Model, image: Stack) -> tuple[tuple[float, ...], list[str]]:
    """The spacing that gives another image's structures the size they were learnt at, and notes.

    Physical sizes count only if both have them; otherwise a pixel here is a pixel there.
    """
    if image.spacing is None:
        unknown = [] if model.unit == 1 else ["It has no pixel size; the model's was assumed."]
        return model.spacing, unknown
    zoom = min(image.spacing) / model.unit
    if model.unit == 1 or not image.has_physical_size:
        is_notable = image.has_physical_size and zoom != 1
        notes = ["The model's pixel size is 1 or unknown, so pixels were matched one for one."]
        return tuple(step / zoom for step in image.spacing), notes if is_notable else []
    sizes = f"Its pixels are {min(image.spacing):.3g} um, and the model's {model.unit:.3g} um."
    if max(zoom, 1 / zoom) > _LARGEST_ZOOM:
        message = f"{sizes} Choose a pyramid level, or correct the pixel size."
        raise settled_by(ValueError(message), "level", "spacing")
    return image.spacing, [sizes] if max(zoom, 1 / zoom) > _NOTABLE_ZOOM else []
