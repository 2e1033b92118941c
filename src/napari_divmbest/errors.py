"""Errors as the command line, the widget and a batch's report show them."""

from typing import TypeVar

Error = TypeVar("Error", bound=BaseException)

# These carry a message that tells the user what to change. Any other is a fault of ours.
USER_ERRORS = (ValueError, MemoryError, OSError, ImportError)


def describe(error: BaseException) -> str:
    """An error as one line."""
    text = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        text = str(error) or "there is not enough memory"
    elif not isinstance(error, USER_ERRORS):
        text = f"{type(error).__name__}: {error}"
    return " ".join(" ".join([text, *getattr(error, "__notes__", ())]).split())


def settled_by(error: Error, *parameters: str) -> Error:
    """The error, marked with the arguments that would put it right, such as "axes".

    Its message names no option or button: each interface adds its own for these.
    """
    error.__dict__["parameters"] = parameters
    return error


def parameters_of(error: BaseException) -> tuple[str, ...]:
    return tuple(getattr(error, "parameters", ()))
