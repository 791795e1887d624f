"""Values that exist everywhere in a language."""

import re

from lsp_llm.syntax.languages import Language

LITERAL_WORDS = frozenset(
    ("True", "False", "None", "true", "false", "null", "nil", "undefined", "nullptr", "NULL", "new")
)

_NOTHING = {
    "python": "None",
    "js": "undefined",
    "go": "nil",
    "ruby": "nil",
    "lua": "nil",
    "rust": "todo!()",
    "c": "0",
}
_NUMBER = re.compile(r"u?int\d*|[iu](?:\d+|size)|long|short|number|byte|size_t|float\d*|double")


def placeholder_for(language: Language, type_: str) -> str:
    """The empty value of a type, as it is spelled in a parameter."""
    if _NUMBER.fullmatch(type_):
        return "0"
    if type_ in ("str", "string", "&str") or (type_ == "String" and language.name != "rust"):
        return '""'
    if type_ in ("bool", "boolean"):
        return "False" if language.name == "python" else "false"
    is_list = type_.startswith(("list[", "Array<")) or type_ == "list" or type_.endswith("[]")
    if is_list and language.lineage in ("python", "js"):
        return "[]"
    return _NOTHING.get(language.lineage, "null")
