"""What a person should check in a translation."""

from ..corpora.symptoms import languages_of
from ..text.meaning import loses_negation, lost_numbers

UNSURE = {False: -0.75, True: -0.45}  # score, by whether the model has a base; chosen on val
FOREIGN = 0.4  # nats a byte by which another language must be likelier
SHORTEST = 12  # bytes that a language can be told from


def other_language(text: str, language: str) -> str | None:
    if (size := len(text.encode())) < SHORTEST:
        return None
    scores = languages_of(text[:2000].lower())
    best, own = next(iter(scores)), scores.get(language.split("-")[0])
    return best if own is not None and scores[best] - own > FOREIGN * min(size, 2000) else None


def concerns(
    sentence: str, translation: str, score: float, languages: tuple[str, str], has_base: bool
) -> list[str]:
    found = [f"the number {n} is lost" for n in lost_numbers(sentence, translation, languages)]
    if loses_negation(sentence, translation, languages):
        found.append("a negation is lost")
    if other := other_language(sentence, languages[0]):
        found.append(f"the text seems to be in {other}, not {languages[0]}")
    if score < UNSURE[has_base]:
        found.append("low confidence")
    return found
