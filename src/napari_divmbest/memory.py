"""Refusing a job that cannot fit, before the operating system ends the process for trying."""

_ALWAYS_FITS = 2**27


def require_memory(size: float, purpose: str = "this solve") -> None:
    """Raise MemoryError unless `size` more bytes are free."""
    if size <= _ALWAYS_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if size > free:
        raise MemoryError(
            f"{purpose} needs about {size / 1e9:.1f} GB more memory, and {free / 1e9:.1f} GB is free"
        )
