"""Learns and applies byte-pair encoding, in subword-nmt's format."""

import heapq
import io
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from itertools import pairwise

from subword_nmt.apply_bpe import BPE


class Segmenter:
    """Splits words into pieces. A piece outside `known`, if that is given, is split further."""

    def __init__(self, codes: str, known: Collection[str] | None = None) -> None:
        if codes.count("\n") == 1:  # subword-nmt refuses a file with no merges
            codes += "</w> </w>\n"
        self.word = cache(BPE(io.StringIO(codes), vocab=known).segment)

    def __call__(self, line: str) -> str:
        return " ".join(map(self.word, line.split()))


Pair = tuple[str, str]


def learn_codes(lines: Iterable[str], merges: int) -> str:
    """The codes file that subword-nmt learns, found with a heap instead of a scan for each merge."""
    words = Counter(word for line in lines for word in line.split())
    symbols = {word: [*word[:-1], word[-1] + "</w>"] for word in words}
    holders: defaultdict[Pair, set[str]] = defaultdict(set)
    changes: defaultdict[Pair, int] = defaultdict(int)
    for word, frequency in words.items():
        for pair in pairwise(symbols[word]):
            changes[pair] += frequency
            holders[pair].add(word)
    counts: defaultdict[Pair, int] = defaultdict(int)
    heap: list[tuple[int, tuple[int, ...], Pair]] = []
    codes = ["#version: 0.2"]
    while len(codes) <= merges:
        for pair, change in changes.items():
            counts[pair] += change
            if change and counts[pair] >= 2:
                heapq.heappush(heap, (-counts[pair], _descending(pair), pair))
        changes.clear()
        while heap and counts[heap[0][2]] != -heap[0][0]:  # entries that a later count replaced
            heapq.heappop(heap)
        if not heap:
            break
        best = heapq.heappop(heap)[2]
        codes.append(" ".join(best))
        for word in holders.pop(best):
            before, symbols[word] = symbols[word], _merge(symbols[word], best)
            if len(before) > len(symbols[word]):
                for pair in pairwise(before):
                    changes[pair] -= words[word]
                for pair in pairwise(symbols[word]):
                    changes[pair] += words[word]
                    holders[pair].add(word)
    return "\n".join(codes) + "\n"


def _descending(pair: Pair) -> tuple[int, ...]:
    """A key that puts the larger pair first: subword-nmt breaks ties that way."""
    return tuple(-ord(character) for character in f"{pair[0]}\0{pair[1]}\0")


def _merge(symbols: list[str], pair: Pair) -> list[str]:
    left, right = pair
    merged = symbols[:1]
    for symbol in symbols[1:]:
        if symbol == right and merged[-1] == left:
            merged[-1] += symbol
        else:
            merged.append(symbol)
    return merged
