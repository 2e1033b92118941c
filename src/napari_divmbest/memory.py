"""Refusing a job that cannot fit, before the operating system ends the process for trying."""

_ALWAYS_FITS = 2**27


def free_memory() -> int:
    """The bytes that this process can still take."""
    import psutil

    return int(psutil.virtual_memory().available)


def require_memory(size: float, purpose: str = "this solve") -> None:
    """Raise MemoryError unless `size` more bytes are free."""
    if size > _ALWAYS_FITS and size > (free := free_memory()):
        raise MemoryError(
            f"{purpose} needs about {size / 1e9:.1f} GB more memory, "
            f"and {free / 1e9:.1f} GB is free"
        )
