"""The one guard for every file that we write: what may be replaced, by whom, and how."""

from .atomic import StrPath, atomic_path
from .guard import Output, OutputExists, check_spares_inputs, check_writable, claim, writing
from .records import WRITER, Record, read_record

__all__ = [
    "WRITER",
    "Output",
    "OutputExists",
    "Record",
    "StrPath",
    "atomic_path",
    "check_spares_inputs",
    "check_writable",
    "claim",
    "read_record",
    "writing",
]
