"""Sets in which each sentence comes twice, with two photos that call for two translations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Self

import numpy as np
from sacrebleu import CHRF

from ..config.schema import Params, listed
from ..config.types import NO_PATH
from ..corpora.split import Split, image_name
from ..support.errors import InputError
from ..support.files import read_text, read_together
from ..text.characters import require_short
from ..vision.finding import find_photos
from ..words.grammar import grammar_of
from .articles import article_is_right

RESAMPLES = 2000
KEYS, FRAME = "senses.tsv", "Why is the {} here?"  # DejaVu's

# For each line, what a system has `written`, and its preference for the `right` and the `wrong`
# translation. Either may be absent.
Run = dict[str, list[Any]]


@dataclass(frozen=True)
class Contrasts(ABC):
    """The lines that are scored. Lines 2i and 2i + 1 are a pair."""

    name: ClassVar[str]  # in the names of files
    title: ClassVar[str]
    metrics: ClassVar[str]  # its folder in metrics/

    language: str  # the target
    sentences: list[str]
    right: list[str]
    wrong: list[str]
    names: list[str]  # of the photos; they may give the answer away
    photos: list[Path | None]  # so these are only to be opened
    rows: list[int]  # where each line is in the set's files
    skipped: int = 0  # lines of pairs that lack a photo or a key

    @staticmethod
    def read(folder: Path, languages: tuple[str, str], images: Path | None) -> "Contrasts":
        """Either kind. Without `images`, the folder to find the photos in, no line has one."""
        whole = _whole(folder, languages)
        if not (keyed := whole._pairs_with(whole.right)).rows:
            raise InputError(f"{folder}: no pair has both its keys for {whole.language}")
        if not images:
            return keyed
        if not any(keyed.names):
            raise InputError(f"{folder} has no img.order, which names each line's photo")
        photos = keyed._located(images)
        if not (shown := replace(keyed, photos=photos)._pairs_with(photos)).rows:
            raise InputError(f"{folder}: no pair has both its photos under {images}")
        return shown

    @staticmethod
    def of(params: Params) -> dict[Path, "Contrasts"]:
        """The sets of evaluate.contrasts, by their folders."""
        folders = (Path(each) for each in listed(params.evaluate.contrasts) if each != NO_PATH)
        sets = {each: Contrasts.read(each, params.corpus.languages, each) for each in folders}
        if len({each.name for each in sets.values()}) < len(sets):
            raise InputError(
                "evaluate.contrasts takes one folder like CoMMuTE, and one like DejaVu"
            )
        return sets

    @staticmethod
    def held_out(folder: Path, languages: tuple[str, str]) -> Split:
        """Every sentence with its translations and its photo, whether it is scored or not."""
        whole = _whole(folder, languages)
        photos = [str(photo.absolute()) if photo else "" for photo in whole._located(folder)]
        sources, targets, images = zip(*whole._examples(photos), strict=True)
        return Split(list(sources), list(targets), list(images), folder=folder)

    @abstractmethod
    def point(self, line: int, written: str) -> float:
        """1 if this translation of the line has the photo's sense, 0 if not, or 0.5 for a tie."""

    def points(self, written: Sequence[str]) -> list[float]:
        """Of one translation for each line."""
        lines = zip(range(len(self.rows)), written, strict=True)
        return [self.point(line, text) for line, text in lines]

    def run(self, translator: Any, **options: Any) -> Run:
        """The options are those of `Translator.translate`."""
        return {"written": translator.translate(self.sentences, self._shown(translator), **options)}

    def accuracies(self, run: Run) -> dict[str, list[float]]:
        """Each line's points, under each accuracy that the run allows."""
        return {"generated_accuracy": self.points(run["written"])} if "written" in run else {}

    def lines(self, run: Run) -> dict[str, list[Any]]:
        """All that is known of each line."""
        photos = [photo and str(photo) for photo in self.photos]
        return {"source": self.sentences, "photo": photos, **run, **self.accuracies(run)}

    def figures(self, runs: Sequence[Run]) -> dict[str, Any]:
        """Percentages over all runs, such as a system's seeds."""
        each = list(map(self.accuracies, runs))
        points = {name: 100 * np.mean([own[name] for own in each], 0) for name in each[0]}
        figures = {name: own.mean() for name, own in points.items()} | self._others(runs)
        return {name: round(np.asarray(value).item(), 2) for name, value in figures.items()} | {
            "lines": len(self.rows),
            "skipped": self.skipped,
            "intervals": {name: _interval(own) for name, own in points.items()},
        }

    @abstractmethod
    def _others(self, runs: Sequence[Run]) -> dict[str, float]:
        """The figures besides the accuracies."""

    @abstractmethod
    def _examples(self, photos: list[str]) -> list[tuple[str, str, str]]:
        """What may not be trained on: sources, targets and photos."""

    def _shown(self, translator: Any) -> list[Path | None] | None:
        return self.photos if translator.sees_photos and any(self.photos) else None

    def _located(self, images: Path) -> list[Path | None]:
        return list(map(find_photos(images, self.names).get, self.names))

    @classmethod
    def _of(cls, language: str, *columns: list[str]) -> Self:
        sentences, right, wrong, names = columns
        rows = list(range(len(right)))
        return cls(language, sentences, right, wrong, names, [None] * len(rows), rows)

    def _pairs_with(self, needed: Sequence[object]) -> Self:
        kept = [i for i in range(len(needed)) if all(needed[i - i % 2 : i - i % 2 + 2])]
        columns = "sentences", "right", "wrong", "names", "photos", "rows"
        left: Any = {name: [getattr(self, name)[i] for i in kept] for name in columns}
        return replace(self, **left, skipped=self.skipped + len(needed) - len(kept))


class Commute(Contrasts):
    """Futeral et al. (2023). `right` and `wrong` are whole translations."""

    name, title, metrics = "commute", "CoMMuTE", "contrasts"

    @classmethod
    def whole(cls, folder: Path, languages: tuple[str, str]) -> Self:
        source, target = languages
        if (inner := folder / f"{source}-{target}").is_dir():
            folder = inner
        paths = [folder / n for n in (f"src.{source}", f"correct.{target}", f"incorrect.{target}")]
        if missing := [path.name for path in paths if not path.is_file()]:
            raise InputError(
                f"{folder} has no {', '.join(missing)}; for a model from {source} to {target}, "
                f"give a folder laid out like CoMMuTE's {inner.name}, or one with a {KEYS}"
            )
        order = folder / "img.order"
        files = read_together(paths + [order] * (order.is_file() and order.stat().st_size > 0))
        for path, lines in files.items():
            require_short(lines, path)
            if not (lines and all(lines)):
                raise InputError(f"{path}, line {[*lines, ''].index('') + 1}: is empty")
        names = [*map(image_name, files.get(order, []))] or [""] * len(files[paths[0]])
        return cls._of(target, *(files[path] for path in paths), names)

    def point(self, line: int, written: str) -> float:
        """By which of the two translations it is closer to, in chrF."""
        right, wrong = (CHRF().sentence_score(written, [s[line]]) for s in (self.right, self.wrong))
        return _point(right.score, wrong.score)

    def run(self, translator: Any, **options: Any) -> Run:
        run = super().run(translator, **options)
        if not translator.engine.scores:
            return run
        photos, count = self._shown(translator), len(self.rows)
        both = self.right + self.wrong
        values = translator.preference(self.sentences * 2, both, photos and photos * 2)
        return run | {"right": values[:count], "wrong": values[count:]}

    def accuracies(self, run: Run) -> dict[str, list[float]]:
        scored = {"accuracy": [*map(_point, run["right"], run["wrong"])]} if "right" in run else {}
        return scored | super().accuracies(run)

    def _others(self, runs: Sequence[Run]) -> dict[str, float]:
        others = {}
        if "right" in runs[0]:  # CoMMuTE's script counts a tie as wrong
            wins = [np.greater(run["right"], run["wrong"]) for run in runs]
            others["official_accuracy"] = 100 * float(np.mean(wins))
        if "written" in runs[0]:
            chrf = CHRF(references=[self.right])
            others["chrf"] = fmean(chrf.corpus_score(run["written"], None).score for run in runs)
        return others

    def _examples(self, photos: list[str]) -> list[tuple[str, str, str]]:
        wrong = zip(self.sentences, self.wrong, strict=True)
        rest = {(source, target, "") for source, target in wrong if target not in self.right}
        return [*zip(self.sentences, self.right, photos, strict=True), *sorted(rest)]


class DejaVu(Contrasts):
    """Sato (2024). `right` and `wrong` are the stems of each sense's words, between commas."""

    name, title, metrics = "dejavu", "DejaVu", "dejavu"

    @classmethod
    def whole(cls, folder: Path, languages: tuple[str, str]) -> Self:
        path, (source, target) = folder / KEYS, languages
        lines = read_text(path).rstrip("\r\n").split("\n")
        header, *rows = ([cell.strip() for cell in line.split("\t")] for line in lines)
        if source != "en":
            raise InputError(f"{path}: its sentences are English, and the model reads {source}")
        if missing := [name for name in ("word", "image", target) if name not in header]:
            raise InputError(f"{path} has no column {missing[0]}, only {', '.join(header)}")
        records = [dict(zip(header, row, strict=False)) for row in rows]
        words, images, keys = ([r.get(n, "") for r in records] for n in ("word", "image", target))
        for i, word in enumerate(words):
            if not (word and images[i] and len(rows[i]) <= len(header)):
                raise InputError(f"{path}, line {i + 2}: needs a word, an image and their keys")
            if word not in words[i ^ 1 :][:1]:
                raise InputError(
                    f"{path}, line {i + 2}: {word} needs two rows, one after the other"
                )
        require_short(sentences := [FRAME.format(word) for word in words], path)
        right = [", ".join(filter(None, map(str.strip, key.lower().split(",")))) for key in keys]
        wrong = [right[i ^ 1] for i in range(len(right))]
        return cls._of(target, sentences, right, wrong, images)

    def point(self, line: int, written: str) -> float:
        """It must hold a longer stem of its own sense than of the other. A tie is wrong."""
        right, wrong = (
            max(len(stem) * (stem in written.lower()) for stem in side[line].split(", "))
            for side in (self.right, self.wrong)
        )
        return float(right > wrong)

    def articles(self, written: Sequence[str]) -> list[bool | None]:
        """Whether each subject's article is right; None where that cannot be told."""
        grammar = grammar_of(self.language)
        return [article_is_right(text, self.language, grammar) for text in written]

    def lines(self, run: Run) -> dict[str, list[Any]]:
        return super().lines(run) | {"article_is_right": self.articles(run["written"])}

    def _others(self, runs: Sequence[Run]) -> dict[str, float]:
        told = [each for run in runs for each in self.articles(run["written"]) if each is not None]
        share = {"wrong_articles": 100 * told.count(False) / len(told)} if told else {}
        return share | {"checked_articles": len(told)}

    def _examples(self, photos: list[str]) -> list[tuple[str, str, str]]:
        return [(source, "", photo) for source, photo in zip(self.sentences, photos, strict=True)]


def _whole(folder: Path, languages: tuple[str, str]) -> Contrasts:
    """Every line, before any photo is found."""
    return (DejaVu if (folder / KEYS).is_file() else Commute).whole(folder, languages)


def lists_photos(folder: Path, languages: tuple[str, str]) -> bool:
    return any(_whole(folder, languages).names)


def _point(right: float, wrong: float) -> float:
    return 0.5 if right == wrong else float(right > wrong)


def by_pair(points: Sequence[float] | np.ndarray) -> np.ndarray:
    """[pairs, 2]: points and lines. A pair's two lines are not independent."""
    counts = np.stack([points, np.ones(len(points))], 1)
    return np.add.reduceat(counts, np.arange(0, len(points), 2))


def _interval(points: np.ndarray) -> list[float]:
    """95%, by resampling pairs."""
    pairs = by_pair(points)
    sums = pairs[np.random.default_rng(0).integers(len(pairs), size=(RESAMPLES, len(pairs)))].sum(1)
    return np.percentile(sums[:, 0] / sums[:, 1], [2.5, 97.5]).round(1).tolist()
