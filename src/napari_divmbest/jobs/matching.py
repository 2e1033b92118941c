"""Taking a model to images, and time points, that have no strokes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..errors import settled_by
from ..io.images import as_image, read_stored
from ..segmentation.axes import axes_that_suit, shape_text
from ..segmentation.fingerprints import fingerprint
from ..segmentation.model import Model
from ..segmentation.stack import Stack
from .channels import with_named_channels

_NOTABLE_ZOOM, _LARGEST_ZOOM = 1.5, 8


@dataclass(frozen=True)
class Corrections:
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


def describe_model(model: Model) -> dict[str, Any]:
    """What a result's record says of the model that made it."""
    arrays = replace(model, channel_names=(), class_names={}, source="").to_arrays().values()
    return {"model": fingerprint(*arrays, whole=True), "settings": asdict(model.settings)}


def candidate_names(model: Model) -> list[str]:
    """Of those that a job writes: objects, if the model was taught with them."""
    return model.object_names if model.splitter else model.names


def check_candidate(count: int, candidate: int) -> None:
    if not 0 <= candidate < count:
        raise ValueError(f"There is no candidate {candidate + 1}: there are {count}.")


def check_transfers(model: Model, candidate: int) -> None:
    """Refuse a candidate that needs strokes on the image, and offer those that do not."""
    check_candidate(len(model.names), candidate)
    if model.transfers[candidate]:
        return
    others = [_title(model, index) for index, works in enumerate(model.transfers) if works]
    offer = f"Choose {', '.join(others)}, or" if others else "Choose"
    message = (
        f"Candidate {_title(model, candidate)} rests on distance from the strokes, so it does "
        f"not transfer to other images. {offer} its stroke-free reading, "
        f'"{model.transferable().names[candidate]}".'
    )
    raise settled_by(ValueError(message), "candidate", "stroke_free")


def check_background(classes: NDArray[Any], background: int | None) -> None:
    if background is not None and background not in classes.tolist():
        listed = ", ".join(map(str, classes.tolist()))
        raise ValueError(f"The background must be one of the classes ({listed}), not {background}.")


def without_background(labels: NDArray[Any], background: int | None) -> NDArray[Any]:
    return labels if background is None else labels * (labels != background)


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


def _title(model: Model, index: int) -> str:
    return f"{index + 1} ({model.names[index]})"
