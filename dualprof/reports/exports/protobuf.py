"""Protobuf's wire format, for one message or for a column of messages at once.

A message is a list of pieces. Every row of a column has the same pieces, each present or not. That works because a
number may be padded to the width of its column's largest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dualprof.model import Column

_VARINT, _FIXED64, _SIZED = range(3)


class Piece(NamedTuple):
    data: Column  # bytes: a row for each message, or one row for all
    present: Column | bool = True


def _varint(values: Column | int) -> Column:
    if isinstance(values, int) and 0 <= values < 0x80:
        return np.array([[values]], np.uint8)
    numbers = np.atleast_1d(values).astype(np.int64, copy=False).view(np.uint64)
    width = max((int(numbers.max(initial=0)).bit_length() + 6) // 7, 1)
    data = np.empty((len(numbers), width), np.uint8)
    for index in range(width):
        byte = (numbers >> np.uint64(7 * index)).astype(np.uint8)
        data[:, index] = byte | 0x80 if index < width - 1 else byte
    return data


def _tag(field: int, wire_type: int, present: Column | bool) -> Piece:
    return Piece(_varint(field << 3 | wire_type), present)


def number(field: int, values: Column | int, present: Column | bool = True) -> list[Piece]:
    if present is not True and not np.any(present):
        return []
    return [_tag(field, _VARINT, present), Piece(_varint(values if present is True else values * present), present)]


def packed(field: int, values: Sequence[int]) -> list[Piece]:
    """A repeated number of one message."""
    return message(field, [Piece(_varint(np.array(values, np.int64)).reshape(1, -1))])


def fixed64(field: int, values: Column, present: Column) -> list[Piece]:
    if not present.any():
        return []
    return [_tag(field, _FIXED64, present), Piece(values.astype("<i8").view(np.uint8).reshape(-1, 8), present)]


def text(field: int, value: str | None) -> list[Piece]:
    if value is None:
        return []
    return message(field, [Piece(np.frombuffer(value.encode(errors="replace"), np.uint8).reshape(1, -1))])


def message(field: int, pieces: list[Piece], present: Column | bool = True) -> list[Piece]:
    """Where the message is absent, its pieces must be too."""
    if present is not True and not np.any(present):
        return []
    widths: dict[int, tuple[Column | bool, int]] = {}  # Many pieces share a mask.
    for piece in pieces:
        widths[id(piece.present)] = piece.present, widths.get(id(piece.present), (True, 0))[1] + piece.data.shape[1]
    size = sum(where * width for where, width in widths.values())
    return [_tag(field, _SIZED, present), Piece(_varint(size), present), *pieces]


def encode(pieces: list[Piece], rows: int = 1) -> bytes:
    data = np.empty((rows, sum(piece.data.shape[1] for piece in pieces)), np.uint8)
    present = np.ones(data.shape, bool)
    at = 0
    for piece in pieces:
        columns = slice(at, at := at + piece.data.shape[1])
        data[:, columns] = piece.data
        if piece.present is not True:
            present[:, columns] = np.reshape(piece.present, (-1, 1))
    return data[present].tobytes()
