"""Writes small float32 ONNX models with the standard library alone.

Field numbers are those of onnx.proto.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

IR_VERSION = 8
OPSET = 14
FLOAT_TENSOR = 1
FLOAT_ATTRIBUTE, INT_ATTRIBUTE, INTS_ATTRIBUTE = 1, 2, 7

Attribute = int | float | list[int]


@dataclass(frozen=True)
class Tensor:
    shape: Sequence[int]
    # Little-endian float32, row-major.
    data: bytes

    @classmethod
    def of(cls, shape: Sequence[int], values: Sequence[float]) -> Self:
        return cls(shape, struct.pack(f"<{len(values)}f", *values))


def varint(value: int) -> bytes:
    """Protobuf's variable-length integer. A negative number takes its 64-bit two's complement."""
    value %= 1 << 64
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def field(number: int, *values: int | float | str | bytes) -> bytes:
    """A protobuf field, repeated for each value. A nested message is given as its bytes."""
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [varint(number << 3), varint(value)]
        elif isinstance(value, float):
            parts += [varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            payload = value.encode() if isinstance(value, str) else value
            parts += [varint(number << 3 | 2), varint(len(payload)), payload]
    return b"".join(parts)


def attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, list):
        return field(1, name) + field(8, *value) + field(20, INTS_ATTRIBUTE)
    if isinstance(value, float):
        return field(1, name) + field(2, value) + field(20, FLOAT_ATTRIBUTE)
    return field(1, name) + field(3, value) + field(20, INT_ATTRIBUTE)


def value_info(name: str, shape: Sequence[int]) -> bytes:
    dimensions = field(1, *(field(1, size) for size in shape))
    tensor_type = field(1, FLOAT_TENSOR) + field(2, dimensions)
    return field(1, name) + field(2, field(1, tensor_type))


class Graph:
    """A graph with one input, built node by node. Values are known by their names."""

    def __init__(self, name: str, input_name: str, input_shape: Sequence[int]) -> None:
        self._fields = [field(2, name), field(11, value_info(input_name, input_shape))]

    def constant(self, name: str, tensor: Tensor) -> str:
        header = field(1, *tensor.shape) + field(2, FLOAT_TENSOR) + field(8, name)
        self._fields.append(field(5, header + field(9, tensor.data)))
        return name

    def node(self, operator: str, name: str, inputs: list[str], **attributes: Attribute) -> str:
        """Adds a node whose one output has the node's name."""
        node = field(1, *inputs) + field(2, name) + field(3, name) + field(4, operator)
        node += field(5, *(attribute(*item) for item in attributes.items()))
        self._fields.append(field(1, node))
        return name

    def to_model(self, output_name: str, output_shape: Sequence[int]) -> bytes:
        graph = b"".join([*self._fields, field(12, value_info(output_name, output_shape))])
        header = field(1, IR_VERSION) + field(2, "tenon demo") + field(8, field(2, OPSET))
        return header + field(7, graph)
