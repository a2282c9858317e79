"""CoMMuTE: each sentence comes twice, with two photos that call for two translations."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sacrebleu import CHRF

from ..config.schema import Params
from ..corpora.split import Split, image_name
from ..support.errors import InputError
from ..support.files import read_json, read_together
from ..text.characters import require_short
from ..vision.finding import find_photos

if TYPE_CHECKING:
    from .outputs import Entrant

RESAMPLES = 2000
RUN = "contrasts.json"  # among a model's translations


@dataclass(frozen=True)
class Contrasts:
    sentences: list[str]
    right: list[str]
    wrong: list[str]
    photos: list[Path | None]
    skipped: int = 0  # lines of pairs that lack a photo

    @classmethod
    def read(cls, folder: Path, languages: tuple[str, str], images: Path | None) -> Self:
        """Without `images`, the folder to find the photos in, every line is kept and has none."""
        source, target = languages
        if (inner := folder / f"{source}-{target}").is_dir():
            folder = inner
        names = [f"src.{source}", f"correct.{target}", f"incorrect.{target}"]
        paths = [folder / name for name in (*names, *["img.order"] * bool(images))]
        if missing := [path.name for path in paths if not path.is_file()]:
            raise InputError(
                f"{folder} has no {', '.join(missing)}; for a model from {source} to {target}, "
                f"give a folder laid out like CoMMuTE's {inner.name}"
            )
        files = read_together(paths)
        for path, lines in files.items():
            require_short(lines, path)
            if not (lines and all(lines)):
                raise InputError(f"{path}, line {[*lines, ''].index('') + 1}: is empty")
        sentences, right, wrong, *order = files.values()
        if not images:
            return cls(sentences, right, wrong, [None] * len(right))
        names = list(map(image_name, order[0]))
        photos = list(map(find_photos(images, names).get, names))
        kept = [i for i in range(len(photos)) if all(photos[i - i % 2 :][:2])]
        if not kept:
            raise InputError(f"{paths[-1]}: no pair has both its photos under {images}")
        columns: list[Any] = [[c[i] for i in kept] for c in (sentences, right, wrong, photos)]
        return cls(columns[0], columns[1], columns[2], columns[3], len(photos) - len(kept))

    @classmethod
    def of(cls, params: Params) -> Self:
        folder = Path(params.evaluate.contrasts)
        return cls.read(folder, params.corpus.languages, folder)

    @classmethod
    def held_out(cls, folder: Path, languages: tuple[str, str]) -> Split:
        """Every sentence with its translations, and the photos of those that are scored."""
        lines, scored = cls.read(folder, languages, None), cls.read(folder, languages, folder)
        shown = zip(scored.sentences, scored.right, scored.photos, strict=True)
        rows = [(source, right, str(photo and photo.absolute())) for source, right, photo in shown]
        rest = set(zip(lines.sentences, lines.right, strict=True)) - {row[:2] for row in rows}
        wrong = zip(lines.sentences, lines.wrong, strict=True)
        rest |= {pair for pair in wrong if pair[1] not in lines.right}
        sources, targets, photos = zip(*rows, *((*pair, "") for pair in sorted(rest)), strict=True)
        return Split(list(sources), list(targets), list(photos), folder=folder)

    def run(self, translator: Any, beam: int = 5) -> dict[str, Any]:
        """For each line: what is written, and the preference for the right and the wrong one."""
        photos = self.photos if translator.sees_photos and any(self.photos) else None
        both = self.right + self.wrong
        values = translator.preference(self.sentences * 2, both, photos and photos * 2)
        return {
            "written": translator.translate(self.sentences, photos, beam=beam),
            "right": values[: len(self.right)],
            "wrong": values[len(self.right) :],
        }

    def figures(self, runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Percentages over all runs, such as a system's seeds. A tie counts half, but officially 0."""
        chrf = CHRF()

        def closeness(written: list[str], references: list[str]) -> np.ndarray:
            pairs = zip(written, references, strict=True)
            return np.array([chrf.sentence_score(line, [other]).score for line, other in pairs])

        lead = np.array([np.subtract(run["right"], run["wrong"]) for run in runs])
        closer = np.array(
            [
                closeness(run["written"], self.right) - closeness(run["written"], self.wrong)
                for run in runs
            ]
        )
        points = {"accuracy": lead, "generated_accuracy": closer}
        points = {name: 50 + 50 * np.sign(each).mean(0) for name, each in points.items()}
        scores = [chrf.corpus_score(run["written"], [self.right]).score for run in runs]
        return {name: round(float(each.mean()), 2) for name, each in points.items()} | {
            "official_accuracy": round(100 * float((lead > 0).mean()), 2),
            "chrf": round(float(np.mean(scores)), 2),
            "lines": len(self.right),
            "skipped": self.skipped,
            "intervals": {name: _interval(each) for name, each in points.items()},
        }


def runs_of(systems: Sequence["Entrant"]) -> dict[str, list[dict[str, Any]]]:
    """By system, what the graph found for each seed. Only translators of its own have any."""
    paths = {system.name: [folder / RUN for folder in system.folders] for system in systems}
    return {name: list(map(read_json, each)) for name, each in paths.items() if each[0].exists()}


def _interval(points: np.ndarray) -> list[float]:
    """95%, by resampling pairs: a pair's two lines are not independent."""
    starts = np.arange(0, len(points), 2)
    sums, sizes = np.add.reduceat(points, starts), np.diff([*starts, len(points)])
    drawn = np.random.default_rng(0).integers(len(starts), size=(RESAMPLES, len(starts)))
    return np.percentile(sums[drawn].sum(1) / sizes[drawn].sum(1), [2.5, 97.5]).round(1).tolist()
