"""The ways to read a doubtful word, and what speaks for each before any photo is seen."""

import math
from collections.abc import Iterator
from difflib import SequenceMatcher

from ..text.marks import Word
from ..translating.choosing import Candidate, Case
from ..words.frequency import zipf
from ..words.lemmas import is_form, is_known, is_word, lemma, words_of
from ..words.senses import Sense, Votes
from .doubts import USED, Doubt, Doubter, Reading, context_of
from .written import JOINING, Written

WORDS = 3  # of a sense's pool that are considered


def with_rivals(doubter: Doubter, case: Case, words: list[Doubt], seen: bool) -> list[Doubt]:
    """Those that have any, with their readings. Unless a photo is `seen`, a known word stands."""
    open_ = [each for each in words if each.old and (seen or not each.is_known)]
    others = [Written(c.text, doubter.lexicon.language) for c in case.candidates[1:] if open_]
    for doubt in open_:
        around = [e for e in words if e.overlaps(doubt) and len(e.typed) > len(doubt.typed)]
        if around and not doubt.is_known:  # the phrase speaks for it
            continue
        kept = {"context": doubt.context, "no_noun": doubt.kind != "noun"}
        kept["part"] = any(each.places for each in around) or doubt.modifies
        doubt.readings = [*_listed(doubter, doubt, kept | {"drafted": 1}, others, seen)]
        if not any(each.drafted and not each.features["guessed"] for each in doubt.readings):
            doubt.readings.append(_own(doubter, doubt, case.best, {**kept}))
    alone = [*_add_alternatives(doubter, case, words)] if seen else []
    doubts = [each for each in words + alone if not all(r.drafted for r in each.readings)]
    for doubt in doubts:
        _compare(doubt, doubter.lexicon.language)
    return doubts


def _compare(doubt: Doubt, language: str) -> None:
    """Adds the features that set a rival beside the draft's word."""
    old = doubt.old.lower()
    siblings = sum(r.drafted and not r.features.get("guessed") for r in doubt.readings)
    for text, _, _, drafted, features in doubt.readings:
        if drafted:
            features["siblings"] = math.log(max(siblings, 1))
            features["common"] = zipf(text, language) - 4
            features["everyday"] = zipf(doubt.key, "en") - 4 if doubt.key and doubt.is_known else 0
        else:
            features["alike"] = old in text.lower() or text.lower() in old
            features["wordy"] = " " in text


def _listed(
    doubter: Doubter, doubt: Doubt, kept: dict[str, float], others: list[Written], seen: bool
) -> Iterator[Reading]:
    """A sense that the draft's word surely has gets no other word, and its synonyms are no rivals."""
    sure = {
        id(sense): word
        for sense in doubt.senses
        for word in doubt.places
        if (votes := sense.pool.get(word)) and (votes.attested or (votes.synonyms and votes.direct))
    }
    alike = {w for s in doubt.senses if id(s) in sure for w, v in s.pool.items() if v.attested}
    pools = [[w for w in s.pool if w in doubt.places or w not in alike] for s in doubt.senses]
    leads = {word for pool in pools for word in pool[:1]}
    for sense, pool in zip(doubt.senses, pools, strict=True):
        chosen = [w for w in pool[: WORDS if sense.rank else 1] if sense.pool[w].specific]
        unsure = not (sense.abstract or any(votes.attested for votes in sense.pool.values()))
        chosen += [w for w in pool if unsure and (w in leads or sense.pool[w].general)]
        if (
            " " in doubt.typed or not seen
        ):  # a wider word says less, and only a photo can call for it
            chosen = [w for w in chosen if sense.pool[w].specific or not sense.pool[w].general]
        chosen += [word for word in pool if word in doubt.places][:1]
        for text in [sure[id(sense)]] if id(sense) in sure else dict.fromkeys(chosen):
            drafted = text in doubt.places
            own = kept if drafted else {"in_beam": any(each.places(text) for each in others)}
            features = _features(sense, sense.pool[text], zipf(text, doubter.lexicon.language))
            yield Reading(text, doubter.word(text, doubt), sense, drafted, features | own)


def _own(doubter: Doubter, doubt: Doubt, draft: Candidate, features: dict[str, float]) -> Reading:
    """For a word of the draft that no sense is known to have."""
    phrase, language = " " in doubt.typed, doubter.lexicon.language
    features["senses"] = math.log(len(doubt.senses))
    if doubt.is_known:
        features |= {"drafted": 1, "allowed": 1}
    else:
        features |= {"own": 1, "real": doubter.is_real(doubt), "phrase": phrase}
        exists = (is_word if language in JOINING else is_known)(doubt.old, language)
        features["invented"] = not (exists or zipf(doubt.old, language) > USED)
        features["familiar"] = 0 if phrase else zipf(doubt.key, "en") - 4
        features["confidence"] = max(draft.total / max(len(draft.text.split()), 1), -2)
    text = doubt.key if phrase and doubt.is_known else doubt.old  # which is only a part of it
    return Reading(text, Word(doubt.old), Sense(doubt.kind, {}, "", doubt.key), True, features)


def _add_alternatives(doubter: Doubter, case: Case, words: list[Doubt]) -> Iterator[Doubt]:
    """The engine's own join their word's readings, unless a glossary has it. Yields the others."""
    language = doubter.lexicon.language
    for old, new, candidate in _alternatives(case, language):
        sense, text = Sense("noun", {}), lemma(new, language)
        features = {"unlisted": 1, "usual": min(zipf(new, language), 4) - 3}
        same = (each for each in words if each.old == old)
        doubt = min(same, key=lambda each: len(each.typed), default=None)
        if not doubt:
            doubt = Doubt(0, 0, "", [sense], old=old, is_known=True, ready=candidate)
            doubt.context = context_of(old, case.source.text)
            own = Reading(old, Word(old), sense, True, {"context": doubt.context, "drafted": 1})
            doubt.readings = [own, Reading(text, Word(new), sense, False, features)]
            yield doubt
            continue
        unlisted = zipf(new, language) > USED and all(text not in s.pool for s in doubt.senses)
        single = doubt.key and " " not in doubt.typed  # one word would drop the rest of a phrase
        if unlisted and single and doubt.readings and not doubt.modifies:
            doubt.readings.append(Reading(text, doubter.word(text, doubt), sense, False, features))


def _alternatives(case: Case, language: str) -> Iterator[tuple[str, str, Candidate]]:
    """Those that differ from the draft in one long word, which is no copy from the source."""
    source = words_of(case.source.text.lower())
    ours, *others = ([w for w in words_of(c.text) if len(w) > 3] for c in case.candidates)
    for candidate, theirs in zip(case.candidates[1:], others, strict=True):
        edits = [e for e in SequenceMatcher(None, ours, theirs).get_opcodes() if e[0] != "equal"]
        if len(edits) == 1 and edits[0][2] - edits[0][1] == edits[0][4] - edits[0][3] == 1:
            old, new = ours[edits[0][1]], theirs[edits[0][3]]
            if not (
                is_form(old, new, language) or is_form(new, old, language) or new.lower() in source
            ):
                yield old, new, candidate


def _features(sense: Sense, votes: Votes, frequency: float) -> dict[str, float]:
    return {
        "uses": math.log1p(sense.uses),
        "rank": math.log(sense.rank or 1),
        "abstract": sense.abstract,
        "attested": votes.attested,
        "entry": not sense.rank,
        "induced": votes.induced,
        "synonyms": min(votes.synonyms, 2),
        "direct": votes.direct,
        "general": votes.general and not votes.specific,
        "guessed": not (votes.specific or votes.general),
        "usual": min(frequency, 4) - 3,
    }
