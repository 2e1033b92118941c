"""Arrays that never change, and so are compressed once and then take little room."""

import hashlib
import weakref
import zlib
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, core_schema

from ...arrays import Array
from ...memory import require_memory


class Packed:
    """Takes over an array. Once compressed, the array lives only while someone else holds it.

    As JSON it is a reference: the validation context maps its `name` to its `compressed` bytes.
    """

    def __init__(self, array: Array) -> None:
        self.shape: tuple[int, ...] = array.shape
        self.dtype = array.dtype
        self._compressed: tuple[str, bytes] | None = None
        self._array: Callable[[], Array | None] = lambda: array

    @property
    def array(self) -> Array:
        if (array := self._array()) is None:
            size = prod(self.shape) * self.dtype.itemsize
            require_memory(size, "unpacking the project")
            try:
                content = zlib.decompressobj().decompress(self.compressed()[1], size + 1)
                array = np.frombuffer(content, self.dtype).reshape(self.shape)
            except (zlib.error, ValueError) as error:
                raise ValueError("An array in the project is damaged.") from error
            self._array = weakref.ref(array)
        return array

    def compressed(self) -> tuple[str, bytes]:
        """The bytes, after a name that only equal bytes get."""
        if self._compressed is None:
            array = self.array
            content = zlib.compress(np.ascontiguousarray(array).data, 1)
            self._compressed, self._array = (_name(content), content), weakref.ref(array)
        return self._compressed

    def to_json(self, info: Any) -> dict[str, Any]:
        name, info.context["arrays"][name] = self.compressed()
        return {"array": name, "shape": self.shape, "dtype": self.dtype.str}

    @classmethod
    def from_json(cls, fields: Any, info: Any) -> "Packed":
        if isinstance(fields, Packed):
            return fields
        name, shape, dtype = fields["array"], tuple(fields["shape"]), np.dtype(fields["dtype"])
        content = info.context["read"](name)
        is_shape = all(type(size) is int and size > 0 for size in shape)
        if dtype.kind not in "buif" or not is_shape or _name(content) != name:
            raise ValueError("damaged array")
        packed = cls(np.empty(0, dtype))
        packed.shape, packed._compressed, packed._array = shape, (name, content), lambda: None
        return packed

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(cls.to_json, info_arg=True)
        return core_schema.with_info_plain_validator_function(cls.from_json, serialization=writer)


def _name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
