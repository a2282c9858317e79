"""An engine that answers from a script, and so knows nothing of tokens or weights."""

from pipeline.text.marks import MARK, TERM_END, TERM_START, kind_of, number_of
from pipeline.translating.engine import Draft, Scored


def spelt(text):
    """With each mark as {t0} for a thing, {m0} for a measure and so on, and tags as {0 and 0}."""

    def name(found):
        kind, number = kind_of(found[0]), number_of(found[0])
        forms = {"open": f"{{{number} ", "close": f" {number}}}"}
        return forms.get(kind, f"{{{kind[0]}{number}}}")

    return MARK.sub(name, text.replace(TERM_START, "[").replace(TERM_END, "]"))


class Scripted:
    """`script` has the translations of each sentence, best first, both as `spelt` writes them.

    Any other gets `default`, or itself. `totals` are translations' log-probabilities, and `links`
    says which target word becomes unlikely without which source word.
    """

    fluent, knows_terms, unsure = True, True, -1
    name, beam, takes_photos, scores = "the script", 5, False, True

    def __init__(self, script=(), totals=(), default=None, links=(), languages=("en", "de")):
        self.script, self.totals, self.links = dict(script), dict(totals), dict(links)
        self.default, self.languages, self.asked = default, languages, []

    def translate(self, sources, search, advance=lambda done: None):
        advance(len(sources))
        return [self._answers(source)[: search.n] for source in sources]

    def _answers(self, source):
        text = source.text
        for start, end, word in reversed(source.terms):
            text = text[:start] + word.hint(text[start:end], self.languages[1]) + text[end:]
        self.asked.append(asked := spelt(text) + " !" * bool(source.wanted))
        found = []
        for rank, answer in enumerate(
            self.script.get(asked) or self.default or [spelt(source.text)]
        ):
            total = self.totals.get(answer, -rank / 2)
            for each in source.written:
                answer = answer.replace(spelt(each), each)
            found.append(Draft(answer, total / (len(source.text) / 4 + 1), total))
        return found

    def score(self, sources, translations):
        scored = []
        for source, text in zip(sources, translations, strict=True):
            lost = {target for word, target in self.links.items() if word not in source.text}
            words = [-5.0 * (word in lost) for word in text.split()]
            scored.append(
                Scored(self.totals.get(spelt(text), 0) + sum(words), len(words) + 1, words)
            )
        return scored
