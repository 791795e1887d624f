"""Text files as people save them."""

import codecs

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def decode_text(data: bytes) -> str:
    """Decodes UTF-8, UTF-16 or UTF-32, or else Latin-1. Drops a BOM and keeps the line ends."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.removeprefix(mark).decode(encoding, errors="replace")
    if encoding_without_mark := _unmarked_utf16(data[:1024]):
        return data.decode(encoding_without_mark, errors="replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _unmarked_utf16(sample: bytes) -> str | None:
    """Mostly-ASCII UTF-16 has a zero in every second byte. Binary files have them anywhere."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) <= len(sample) / 4 or min(even, odd) > len(sample) / 100:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"
