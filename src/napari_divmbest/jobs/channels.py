"""Finding a model's channels among those of another image, by their names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..errors import settled_by
from ..segmentation.stack import Stack, numbered_channels

# What programs call a channel that nobody has named.
_NAMELESS = re.compile(r"(channel|chan|ch|c|w|unnamed|untitled|red|green|blue|gr[ae]y)?\d*(of\d+)?")
_SHORTEST_PART = 3


def with_named_channels(image: Stack, names: Sequence[str]) -> Stack:
    """The image with those of its channels that have these names, in this order."""
    exact, own = image.with_channels(names), image.channel_names
    are_the_same = sorted(map(_plain, own)) == sorted(map(_plain, names))  # as colours may be
    if exact is not image or not names or (all(map(_is_nameless, names)) and not are_the_same):
        return exact
    if len(own) != image.length("C") or (all(map(_is_nameless, own)) and not are_the_same):
        note = f"Its channels have no names, and were taken for {', '.join(names)}, in that order."
        return replace(image, notes=[*image.notes, note]) if len(names) > 1 else image
    places = match_channels(names, own)
    if places == list(range(len(own))):
        return image
    numbered = numbered_channels(len(own))
    chosen = replace(image, channel_names=()).with_channels([numbered[place] for place in places])
    return replace(chosen, channel_names=[own[place] for place in places])


def match_channels(wanted: Sequence[str], own: Sequence[str]) -> list[int]:
    """For each wanted channel, its index among an image's own. A contradiction is refused.

    Case and punctuation do not count, and a name may be a part of its match. A channel with no
    real name on one side keeps its place.

    >>> match_channels(["Lyso", "Mito", "DAPI"], ["dapi", "Mito", "GFP", "Lysosome"])
    [3, 1, 0]
    """
    if list(map(_plain, wanted)) == list(map(_plain, own)):
        return list(range(len(wanted)))
    places: dict[int, int] = {}
    for are_alike in (_are_same, _are_near):
        places |= _only_matches(wanted, own, places, are_alike)
    for index, name in enumerate(wanted):
        if index in places:
            continue
        is_free = len(own) == len(wanted) and index not in places.values()
        if not (is_free and (_is_nameless(name) or _is_nameless(own[index]))):
            message = (
                f"The model's channels are {', '.join(wanted)}, and this image's are "
                f"{', '.join(own)}: which is {name}? If it is there, give the image's channels "
                "the model's names."
            )
            raise settled_by(ValueError(message), "channels")
        places[index] = index
    return [places[index] for index in range(len(wanted))]


def _is_nameless(name: str) -> bool:
    """Digits alone are a number only if they are too few for a wavelength."""
    return bool(_NAMELESS.fullmatch(_plain(name))) and not re.search(r"\d{3}", name)


def _only_matches(
    wanted: Sequence[str],
    own: Sequence[str],
    taken: dict[int, int],
    are_alike: Callable[[str, str], bool],
) -> dict[int, int]:
    """The pairs of free channels in which neither has a second match."""
    pairs = [
        (index, place)
        for index, name in enumerate(wanted)
        for place, other in enumerate(own)
        if index not in taken and place not in taken.values()
        if are_alike(name, other)
    ]
    return {
        index: place
        for index, place in pairs
        if sum(i == index or p == place for i, p in pairs) == 1
    }


def _are_same(name: str, other: str) -> bool:
    """Numbers are no names, since some programs count from 0 and others from 1."""
    return _plain(name) == _plain(other) and not (_is_nameless(name) and re.search(r"\d", name))


def _are_near(name: str, other: str) -> bool:
    """As GFP is to EGFP, but not as CD4 is to CD45, or Cy5 to Cy5.5."""
    short, long = sorted((name, other), key=lambda one: len(_plain(one)))
    numbers = [set(re.findall(r"\d+(?:\.\d+)?", one)) for one in (short, long)]
    is_part = len(_plain(short)) >= _SHORTEST_PART and _plain(short) in _plain(long)
    return is_part and numbers[0] <= numbers[1] and not _is_nameless(short)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
