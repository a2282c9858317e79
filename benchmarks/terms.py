"""Whether a glossary is obeyed, in good grammar: python -m benchmarks.terms MODEL

Nouns are drawn from the dictionary, so the sentence says nothing of them. The frames, the verbs and
the adjectives were written by a language model, and are in no lesson.
"""

import re
import sys
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from pipeline import Request, Translator
from pipeline.support.errors import reporting_errors
from pipeline.support.files import write_json
from pipeline.words.grammar import grammar_of
from pipeline.words.lemmas import is_known

NOUNS = 180
# For each sentence and language, what must stand around the noun (X) if it is m, f or n.
FRAMES = {
    "Why is the new widget here?": {
        "de": ("der neue X", "die neue X", "das neue X"),
        "fr": ("le nouve(au|l) X", "la nouvelle X"),
    },
    "A boy carries a small widget.": {
        "de": ("einen kleinen Xe?n?", "eine kleine X", "ein kleines X"),
        "fr": ("un petit X", "une petite X"),
    },
    "A woman stands behind an old widget.": {
        "de": ("einem alten Xe?n?", "einer alten X", "einem alten X"),
        "fr": (
            "un (vieux|vieil|ancien) X|un X (ancien|âgé)",
            "une (vieille|ancienne) X|une X (ancienne|âgée)",
        ),
    },
    "My widget is very heavy.": {
        "de": ("Mein X ist", "Meine X ist", "Mein X ist"),
        "fr": ("Mon X est très lourd", "(Ma|Mon(?= [aeiouyhéèêâîôœ])) X est très lourde"),
    },
    "The children look at the green widget.": {
        "de": (
            "den grünen Xe?n?|dem grünen Xe?n?",
            "die grüne X|der grünen X",
            "das grüne X|dem grünen X",
        ),
        "fr": ("(le |l')X vert", "(la |l')X verte"),
    },
    "Two white widgets lie on the floor.": {
        "de": ("[Zz]wei weiße X",) * 3,
        "fr": ("X blancs", "X blanches"),
    },
}
OTHERS = {  # a sentence, a term, and for each language its translation and the form that is needed
    "A girl throws a stone into the lake.|throw": ("schleudern|schleudert", "balancer|balance"),
    "The workers built a bridge.|build": ("errichten|errichtet(en)?", "ériger|érig(é|èrent)"),
    "Two men are eating a cake.|eat": ("verspeisen|verspeisen", "déguster|dégustent"),
    "A woman buys fresh bread.|buy": ("erwerben|erwirbt", "acquérir|acquiert"),
    "A cat sleeps on the roof.|sleep": ("schlummern|schlummert", "sommeiller|sommeille"),
    "A man is cleaning the window.|clean": ("säubern|säubert", "astiquer|astique"),
    "An old man walks along the river.|walk": ("schlendern|schlendert", "flâner|flâne"),
    "A boy lifts the box.|lift": ("stemmen|stemmt", "hisser|hisse"),
    "The guide shows the map.|show": ("präsentieren|präsentiert", "présenter|présente"),
    "She repaired the clock.|repair": ("richten|richtete|gerichtet", "restaurer|restaur(é|a)"),
    "A woman wears a red coat.|red": ("purpurrot|purpurroten", "écarlate|manteau écarlate"),
    "A big ship lies in the port.|big": ("gewaltig|gewaltiges", "colossal|colossal"),
    "He sits on a grey bench.|grey": ("aschgrau|aschgrauen", "cendré|banc cendré"),
    "Two small birds sing.|small": ("winzig|winzige", "minuscule|minuscules"),
    "A beautiful church stands on a hill.|beautiful": (
        "prächtig|prächtige",
        "somptueux|somptueuse",
    ),
    "They cross a narrow street.|narrow": ("eng|enge", "exigu|exigu(ë|e)"),
    "A dirty dog runs home.|dirty": ("dreckig|dreckiger", "crasseux|crasseux"),
    "A girl with a happy face.|happy": ("heiter|heitere[mn]", "radieux|radieux"),
    "The fast cars pass by.|fast": ("flink|flinken", "véloce|véloces"),
    "Soft blanket for babies|soft": ("kuschelig|Kuschelige", "douillet|douillette"),
}


class Trial(NamedTuple):
    request: Request
    word: str  # a regular expression for the term itself
    grammar: str  # and one for the term among the words that agree with it


def noun_trials(language: str) -> list[Trial]:
    nouns, trials = grammar_of(language).nouns, []
    usable = [w for w, noun in nouns.items() if all(noun) and w.isalpha() and is_known(w, language)]
    for i, word in enumerate(Random(0).sample(sorted(usable), NOUNS)):
        sentence, forms = list(FRAMES.items())[i % len(FRAMES)]
        form = nouns[word].plural if "widgets" in sentence else word
        around = forms[language]["mfn".index(nouns[word].gender)].replace("X", form)
        trials.append(Trial(Request(sentence, terms={"widget": word}), form, rf"\b(?:{around})\b"))
    return trials


def other_trials(language: str) -> list[Trial]:
    trials = []
    for key, columns in OTHERS.items():
        (sentence, term), (word, _, form) = key.split("|"), columns[language == "fr"].partition("|")
        request = Request(sentence, terms={term: word})
        trials.append(Trial(request, f"(?i){word[:-3]}|{form}", rf"\b(?:{form})\b"))
    return trials


def measure(translator: Translator, trials: list[Trial]) -> dict[str, Any]:
    texts = [result.translation for result in translator.answer(t.request for t in trials)]
    pairs = list(zip(trials, texts, strict=True))
    wrong = [f"{t.request.terms}: {text}" for t, text in pairs if not re.search(t.grammar, text)]
    written = sum(bool(re.search(trial.word, text)) for trial, text in pairs)
    return {
        "of": len(trials),
        "written": written,
        "agreeing": len(trials) - len(wrong),
        "wrong": wrong,
    }


def main(model: str) -> None:
    translator, name = Translator.load(model), Path(model).name
    kinds = {"nouns": noun_trials, "verbs_and_adjectives": other_trials}
    results = {
        kind: measure(translator, trials(translator.languages[1])) for kind, trials in kinds.items()
    }
    print(results)
    write_json(Path(__file__).with_name("results") / "taught" / name / "terms.json", results)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
