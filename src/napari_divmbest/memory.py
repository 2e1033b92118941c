"""Refusing a job that cannot fit, before the operating system ends the process for trying."""

import re
from collections.abc import Iterator
from pathlib import Path

_ALWAYS_FITS = 2**27
_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For versions 2 and 1 of Linux's control groups: the file that holds the limit, and the lines of
# memory.stat that count against it. Cached files do not, because the kernel drops them first.
_ACCOUNTS = {
    "": ("memory.max", r"(?m)^(?:anon|shmem) (\d+)"),
    "memory": ("memory.limit_in_bytes", r"(?m)^total_(?:rss|shmem) (\d+)"),
}


def free_memory() -> int:
    """The bytes that this process can still take."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_control_groups()])


def usable_memory(limit: float | None = None) -> float:
    """The bytes that a job may plan with: most of what is free, and no more than `limit`."""
    return min(0.9 * free_memory(), limit or float("inf"))


def require_memory(size: float, purpose: str = "this solve") -> None:
    """Raise MemoryError unless `size` more bytes are free."""
    if size > _ALWAYS_FITS and size > (free := free_memory()):
        raise MemoryError(
            f"{purpose} needs about {size / 1e9:.1f} GB more memory, "
            f"and {free / 1e9:.1f} GB is free"
        )


def _room_in_control_groups() -> Iterator[int]:
    """What is left under each limit of a container or a cluster's job. psutil sees none."""
    for kind, group in re.findall(r"(?m)^\d+:(memory|):/(.*)", _text(_MEMBERSHIPS)):
        name, counted = _ACCOUNTS[kind]
        for owner in (Path(group), *Path(group).parents):
            folder = _GROUPS / kind / owner
            if (limit := _text(folder / name).strip()).isdigit():
                used = sum(map(int, re.findall(counted, _text(folder / "memory.stat"))))
                yield max(0, int(limit) - used)


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
