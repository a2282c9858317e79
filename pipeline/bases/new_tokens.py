"""Where the rows of tokens that a base lacks start from."""

import unicodedata
from random import Random

import torch
from torch import Tensor

from ..text.marks import MARK, TERM_START, kind_of, number_of
from ..text.vocabulary import SPACE, UNK, Vocabulary

LIKE = {
    "thing": "X",
    "number": "7",
    "measure": "%",
    "clock": "8",
    "sign": "*",
    "open": "(",
    "close": ")",
}


def first_rows(vocabulary: Vocabulary, table: Tensor, order: Tensor) -> Tensor:
    """[new tokens, D], from the base's own `table`, in which our ids have the rows `order`.

    A base writes its unknown token where a letter that it lacks belongs, so the letter starts near
    that. A mark starts between a token of its kind and a rare word, which the base knows how to copy.
    """
    known = vocabulary.tokens[: len(table)]
    names = [i for i, token in enumerate(known) if token[0] == SPACE and token[1:].istitle()]
    rare = names[len(names) // 2 :] or [UNK]

    def row(token: str) -> Tensor:
        i = vocabulary.ids.get(token, UNK)
        return table[order[i if i < len(known) else UNK]]

    def start(token: str) -> Tensor:
        if not MARK.match(token):
            return table[order[UNK]] + 0.3 * row(unicodedata.normalize("NFKD", token)[0])
        if (kind := kind_of(token)) == "term":
            return 0.7 * (row("[" if token == TERM_START else "]") + row("="))
        family = "open" if kind == "close" else kind  # a tag's two ends share their word
        word = Random(f"{family}{number_of(token)}").choice(rare)
        return 0.7 * (row(LIKE[kind]) + table[order[word]])

    return torch.stack(
        [start(token) for token in vocabulary.tokens[len(table) : vocabulary.outputs]]
    )
