"""What is minimised: pairwise terms, cooperative terms and diversity measures."""

from .pairwise import Energy

__all__ = ["Energy"]
