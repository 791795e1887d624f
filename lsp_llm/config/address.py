"""What makes an endpoint's address acceptable."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

_KEY_IN_QUERY = re.compile(r"(^|&)[\w-]*(key|token|secret)=", re.IGNORECASE)


def _validated(address: str) -> str:
    try:
        parts = urlsplit(address := address.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not address.isprintable():
        raise PydanticCustomError("address", "Give an address such as http://host:8000/v1")
    # Addresses are shown in messages and by `doctor`.
    if "@" in parts.netloc or _KEY_IN_QUERY.search(parts.query):
        raise PydanticCustomError("address", "Leave the key out of it, and set api_key_env")
    return address


Address = Annotated[str, AfterValidator(_validated)]
