"""The languages that a server knows, and which one a text is in."""

import math
from collections.abc import Collection, Sequence
from typing import Any, TypedDict

from babel import Locale

from ..corpora.checks import languages_of

# A few words look like any of a dozen languages, so the served ones start ahead, in nats.
SOURCE_LEAD, TARGET_LEAD = 20, 15
PROBED = 2000  # characters
Pair = tuple[str, str]


class Detection(TypedDict):
    language: str
    confidence: float  # from 0 to 100


def name_of(code: str) -> str:
    return Locale("en").languages.get(code, code)


def codes(pairs: Collection[Pair]) -> list[str]:
    """The sources come first."""
    return list(dict.fromkeys(code for side in zip(*pairs, strict=True) for code in side))


def listing(pairs: Collection[Pair]) -> list[dict[str, Any]]:
    """Each language is also its own target, as in LibreTranslate."""
    return [
        {
            "code": code,
            "name": name_of(code),
            "targets": sorted({code, *(target for source, target in pairs if source == code)}),
        }
        for code in codes(pairs)
    ]


def detected(texts: Sequence[str], pairs: Collection[Pair]) -> Detection:
    """One language for them all."""
    leads = {code: TARGET_LEAD for _, code in pairs} | {code: SOURCE_LEAD for code, _ in pairs}
    found = languages_of(" ".join(texts)[:PROBED])
    top = max(found.values())  # vastly negative for a text without a clue, and would swallow a lead
    scores = {code: score - top + leads.get(code, 0) for code, score in found.items()}
    best = max(scores, key=scores.__getitem__)
    share = 1 / sum(math.exp(score - scores[best]) for score in scores.values())
    return {"language": best, "confidence": round(100 * share, 0)}
