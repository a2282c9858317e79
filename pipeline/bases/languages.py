"""Finds a language among a base's own codes: de is NLLB's deu_Latn, and mBART's de_DE."""

from collections.abc import Iterable
from typing import NamedTuple

from babel import Locale
from babel.core import get_global

SAME = {"no": "nb", "Kore": "Hang"}  # what Unicode's tables tell apart, and the bases do not


class Language(NamedTuple):
    name: str  # its shortest code
    script: str  # as given, or else the usual one
    region: str
    scripted: bool  # whether the script was given


def parsed(code: str) -> Language:
    first, *rest = code.replace("-", "_").split("_")
    name, *implied = get_global("language_aliases").get(first.lower(), first.lower()).split("_")
    script = next((part.title() for part in (*rest, *implied) if len(part) == 4), "")
    region = next((part.upper() for part in (*rest, *implied) if len(part) == 2), "")
    likely = get_global("likely_subtags")
    usual = likely.get(f"{name}_{region}", likely.get(name, "__")).split("_")[1]
    written = SAME.get(script or usual, script or usual)
    return Language(SAME.get(name, name), written, region.replace("XX", ""), bool(script))


def find(language: str, codes: Iterable[str]) -> str | None:
    """The code as it is typed, or else the nearest. It has any script that was asked for."""
    wanted = parsed(language)
    strict = wanted.scripted or wanted.script != parsed(wanted.name).script

    def distance(code: str) -> tuple[object, ...]:
        own = parsed(code)
        script = own.script != wanted.script, not own.scripted
        return code != language.replace("-", "_"), *script, own.region != wanted.region, code

    near = (
        code
        for code in codes
        for own in [parsed(code)]
        if own.name == wanted.name and (own.script == wanted.script or not strict)
    )
    return min(near, key=distance, default=None)


def is_group(code: str) -> bool:
    """Marian's ROMANCE, gmw and mul are, and nothing in its files lists their members."""
    return code == "mul" or parsed(code).name not in Locale("en").languages
