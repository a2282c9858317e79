"""A corpus for the small model, in part translated by a teacher.

    python -m benchmarks.distil TEACHER MULTI30K FOLDER

FOLDER gets Multi30k's splits, with more pairs in train: the English captions that have the rarest
words, and short ones reworded to have a negation or a large number, of which captions have few.
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from num2words import num2words

from pipeline import Translator
from pipeline.corpora import multi30k
from pipeline.corpora.held_out import HeldOut
from pipeline.corpora.sentences import wording
from pipeline.corpora.split import Split, joined
from pipeline.planning.presets import settings
from pipeline.support.errors import reporting_errors
from pipeline.support.progress import progress
from pipeline.words.meaning import changed_negation, lost_numbers

LANGUAGES = "en", "de"
RARE, NEGATED, NUMBERED = 36_000, 4000, 1200
SUBJECT = r"(?:man|woman|boy|girl|dog|child|person|player|worker|lady|guy|kid|baby)"
NEGATIONS = {
    r"\bis(?= \w+(?<!th)ing\b| an? | on | in )": "isn't|is not|wasn't|was not",
    r"\bare(?= \w+ing\b| on | in )": "aren't|are not|weren't",
    r"\b(?:has|holds|wears) an?\b": "has no|doesn't have a|holds no|wears no|hasn't got a",
    r"\bhave an?\b": "have no|don't have a|haven't got a",
    rf"^An? {SUBJECT}(?= is | \w+s )": "Nobody|No one",
    r"(?<=^There is )an?\b": "no|not a",
    r"\bsomething\b": "nothing",
}
BEFORE_A_VERB = "doesn't|does not|didn't|did not|won't|can't|cannot|couldn't|wouldn't|will never"


def words(line: str) -> list[str]:
    return re.findall(r"\w+", line.lower())


def negations(line: str, infinitives: Counter[str], draw: random.Random) -> Iterator[str]:
    for pattern, choices in NEGATIONS.items():
        if re.search(pattern, line):
            yield re.sub(pattern, draw.choice(choices.split("|")), line, count=1)
    if (verb := re.search(rf"\b{SUBJECT} (\w+)s\b", line)) and infinitives[verb[1]] > 1:
        before = draw.choice(BEFORE_A_VERB.split("|"))
        yield f"{line[: verb.start(1)]}{before} {verb[1]}{line[verb.end() :]}"


def reworded(captions: list[str], draw: random.Random) -> list[str]:
    short = [line for line in captions if len(words(line)) < 11]
    infinitives = Counter(re.findall(r"\bto (\w+)", " ".join(captions)))
    negated = [new for line in short for new in negations(line, infinitives, draw)]
    numbers = [*range(5, 21)] * 4 + [*range(20, 100, 10)] * 4 + [*range(21, 100)]
    counted = [line.split(" ", 1)[1] for line in short if re.match("(Three|Four|Five) ", line)]
    return draw.sample(negated, NEGATED) + [
        f"{num2words(draw.choice(numbers)).capitalize()} {rest}"
        for rest in draw.sample(counted, NUMBERED)
    ]


def rarest(captions: list[str], known: list[str]) -> list[str]:
    """Those whose words are rarest among the pairs, for their length."""
    counts = Counter(word for line in known for word in words(line))
    return sorted(
        captions, key=lambda x: -sum(1 / (2 + counts[w]) for w in words(x)) / (5 + len(words(x)))
    )[:RARE]


def main(teacher: str, clone: str, folder: str) -> None:
    params = settings(Path("presets"), "multi30k", f"corpus.path={clone}")
    splits = multi30k.read(params, Path())
    held_out, train = HeldOut(splits), splits["train"]
    described = held_out.from_captions("captions", multi30k.source_captions(params))
    photos = dict(zip(described.target, described.images, strict=True))
    paired = set(map(wording, train.source))
    captions = [line for line in photos if wording(line) not in paired]
    sources = rarest(captions, train.source) + reworded(captions, random.Random(1))
    sources = sorted({x for x in sources if wording(x) not in held_out.sentences}, key=_by_length)
    translator, targets = Translator.load(teacher), []
    for start in progress(range(0, len(sources), 2000), "translating"):
        targets += translator.translate(sources[start : start + 2000], beam=1, carry=False)
    taught = Split(sources, targets, [photos.get(line, "") for line in sources]).keep(
        row
        for row, pair in enumerate(zip(sources, targets, strict=True))
        if changed_negation(*pair, LANGUAGES) != "lost" and not lost_numbers(*pair, LANGUAGES)
    )
    del splits["mono"]
    for name, split in (splits | {"train": joined(train, taught)}).items():
        split.write(Path(folder), name, LANGUAGES)
    print(f"{len(taught)} of {len(sources)} translations kept")


def _by_length(line: str) -> tuple[int, str]:
    return len(line), line


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
