"""Reading the pieces of a SentencePiece `tokenizer.model`, which is a Protocol Buffers message."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from gguf import TokenType

_PIECES = 1
_TEXT, _SCORE, _TYPE = 1, 2, 3
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def read_pieces(path: Path) -> list[tuple[str, TokenType, float]]:
    """Each token's text, type and score. GGUF numbers the types as SentencePiece does."""
    try:
        messages = (value for field, value in _fields(path.read_bytes()) if field == _PIECES)
        return [
            (
                piece[_TEXT].decode(),
                TokenType(piece[_TYPE][0]) if _TYPE in piece else TokenType.NORMAL,
                struct.unpack("<f", piece.get(_SCORE, bytes(4)))[0],
            )
            for piece in (dict(_fields(message)) for message in messages)
        ]
    except (KeyError, IndexError, ValueError, OverflowError, struct.error) as error:
        raise ValueError(f"{path.name} is damaged") from error


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    stream = BytesIO(message)
    while stream.tell() < len(message):
        field, kind = divmod(_varint(stream), 8)
        if kind == _VARINT:
            yield field, _varint(stream).to_bytes(8, "little")
        else:
            yield field, stream.read(_varint(stream) if kind == _SIZED else _FIXED_SIZES[kind])


def _varint(stream: BytesIO) -> int:
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift
