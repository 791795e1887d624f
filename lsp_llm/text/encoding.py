"""Text files as people save them."""

import json

from charset_normalizer import from_bytes


def decode_text(data: bytes) -> str:
    """Decodes UTF-8, UTF-16 or UTF-32, or else Latin-1. Drops a BOM and keeps the line ends."""
    matches = from_bytes(
        data,
        # One Unicode form, as the first bytes suggest: left to choose, the library takes "café"
        # in Latin-1 for UTF-16, and swaps the bytes of short UTF-16 that has no BOM.
        cp_isolation=[json.detect_encoding(data).removesuffix("-sig"), "latin_1"],
        cp_exclusion=["utf_32_le", "utf_32_be"],
        # No statistics either: they suit prose, and can prefer Latin-1 for code that is UTF-8.
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    )
    return str(matches.best())
