"""Lets a photo revise a translation.

A sense that suits the photo clearly better than the draft's word is tried, and so is one that suits
it at all better if the draft as a whole fits badly. Of the draft and these tries, the best by
log-probability + weight * the sentence's fit to the photo is kept, unless even that fits so badly
that the photo must show something else.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn

from ..config.params import defaults, validated
from ..config.schema import Look
from ..config.types import NO_PATH
from ..ops.linear import Affine
from ..ops.precision import computing_in
from ..support.download import from_hub
from ..support.errors import InputError
from ..vision.encoder import pinned
from ..vision.photos import Picture, open_photo
from .senses import WORD, Senses, doubts, find_ding, is_form, read_ding, read_glossary, swaps

PROMPTS = {"de": "ein foto: {}", "en": "a photo: {}", "fr": "une photo : {}"}
TRIES = 2  # new translations of a sentence, at most
REACH = 4  # logits under the floor from which one changed word may still lift a draft

# Both also get each sentence's row among those given to `revise`.
Translate = Callable[[list[int], list[str]], list[str]]
Score = Callable[[list[int], list[str]], list[float]]


class Change(NamedTuple):
    """A word of the draft that the photo replaced."""

    word: str  # in the source; empty if the model itself proposed the other sense
    old: str
    new: str
    fits: dict[str, float]  # of each sense, in the encoder's logits, relative to the old one
    source: str = ""  # what was translated again
    translation: str = ""
    log_probability: float = 0.0  # of the translation, given the source as it was

    def is_made(self, draft: str) -> bool:
        """The new translation has the new word, and has lost the old one."""
        words = WORD.findall(self.translation)
        lost = words.count(self.old) < WORD.findall(draft).count(self.old)
        shortened = self.new[:-1]  # "Beamter" is "der Beamte"
        return lost and any(is_form(word, self.new) or word == shortened for word in words)

    def __str__(self) -> str:
        ranked = sorted(self.fits.items(), key=lambda pair: -pair[1])
        senses = ", ".join(f"{word} {fit:+.1f}" for word, fit in ranked)
        return f"{self.word or self.old}: {self.old} -> {self.new} ({senses})"


class Looker:
    def __init__(
        self, changes: Mapping[str, Any], languages: tuple[str, str], device: torch.device
    ) -> None:
        settings = validated(Look, defaults()["look"] | dict(changes), "settings", "look")
        self.settings, self.prompt = settings, PROMPTS.get(languages[1], "{}")
        self.senses = _senses(settings, languages)
        self.eyes = Eyes(settings.encoder, device)

    def see(self, pictures: Sequence[Picture | None]) -> list[Tensor | None]:
        """Each photo's vector. One that is given several times is encoded once."""
        self.eyes.forget()
        keys = [p if isinstance(p, str | Path | None) else id(p) for p in pictures]
        distinct = {key: p for key, p in zip(keys, pictures, strict=True) if p is not None}
        vectors = list(self.eyes.photos(list(distinct.values()))) if distinct else []
        return list(map(dict(zip(distinct, vectors, strict=True)).get, keys))

    def bonus(self, translations: Sequence[str], photos: Sequence[Tensor | None]) -> list[float]:
        """What the photos add to the translations' log-probabilities."""
        seen = [(i, photo) for i, photo in enumerate(photos) if photo is not None]
        texts = self.eyes.texts([translations[i] for i, _ in seen])
        fits = {i: float(text @ photo) for (i, photo), text in zip(seen, texts, strict=True)}
        return [self.settings.weight * fits.get(i, 0.0) for i in range(len(photos))]

    def revise(
        self,
        lines: Sequence[str],
        drafts: Sequence[Sequence[str]],
        photos: Sequence[Tensor | None],
        translate: Translate,
        score: Score,
    ) -> dict[int, Change]:
        """By row. `drafts` has each line's translations without the photo, best first."""
        rows = {row: photo for row, photo in enumerate(photos) if photo is not None}
        self.eyes.texts([drafts[row][0] for row in rows])  # all in one go
        lowest = self.settings.floor - REACH
        rows = {row: p for row, p in rows.items() if self.match(drafts[row][0], p) > lowest}
        open_ = {row: self._possible(lines[row], drafts[row]) for row in rows}
        words = (word for each in open_.values() for change in each for word in change.fits)
        self.eyes.texts([self.prompt.format(word) for word in words])
        tries = [
            (row, change)
            for row, photo in rows.items()
            for change in self._promising(open_[row], drafts[row][0], photo)
        ]
        fresh = [(row, change.source) for row, change in tries if change.source]
        again = iter(translate([row for row, _ in fresh], [source for _, source in fresh]))
        tries = [(row, c._replace(translation=c.translation or next(again))) for row, c in tries]
        tries = [(row, change) for row, change in tries if change.is_made(drafts[row][0])]

        owners = list(dict.fromkeys(row for row, _ in tries))
        entries: list[tuple[int, Change | None]] = [*((row, None) for row in owners), *tries]
        texts = [change.translation if change else drafts[row][0] for row, change in entries]
        likelihoods = score([row for row, _ in entries], texts)
        bonuses = self.bonus(texts, [photos[row] for row, _ in entries])
        best: dict[int, tuple[float, Change | None]] = {}
        for (row, change), likelihood, bonus in zip(entries, likelihoods, bonuses, strict=True):
            if row not in best or likelihood + bonus > best[row][0]:
                best[row] = (
                    likelihood + bonus,
                    change and change._replace(log_probability=likelihood),
                )
        changes = {row: change for row, (_, change) in best.items() if change}
        return {
            row: change
            for row, change in changes.items()
            if self.match(change.translation, rows[row]) > self.settings.floor
        }

    def match(self, translation: str, photo: Tensor) -> float:
        """The encoder's log-odds that the sentence is the photo's caption."""
        return float(self.eyes.texts([translation])[0] @ photo) + self.eyes.bias

    def _possible(self, line: str, drafts: Sequence[str]) -> list[Change]:
        changes = [
            Change("", old, new, dict.fromkeys([old, new], 0.0), translation=other)
            for old, new, other in swaps(drafts[0], drafts[1:])
        ]
        for doubt in doubts(line, drafts[0], self.senses):
            fits = dict.fromkeys([doubt.written, *doubt.rivals], 0.0)
            changes += [
                Change(doubt.word, doubt.written, rival, fits, doubt.put(line, rival))
                for rival in doubt.rivals
            ]
        # The encoder would read a word of the source as that language's, in all its senses.
        copies = set(WORD.findall(line.lower()))
        return [change for change in changes if change.new.lower() not in copies]

    def _promising(self, changes: list[Change], draft: str, photo: Tensor) -> list[Change]:
        def fit(word: str) -> float:
            return float(self.eyes.texts([self.prompt.format(word)])[0] @ photo)

        fitted = (
            c._replace(fits={word: fit(word) - fit(c.old) for word in c.fits}) for c in changes
        )
        ranked, margin = sorted(fitted, key=lambda c: -c.fits[c.new]), self.settings.margin
        needed = 0 if self.match(draft, photo) < self.settings.misfit else margin
        senses = [c for c in ranked if c.source and c.fits[c.new] > needed]
        return senses[:TRIES] + [c for c in ranked if not c.source and c.fits[c.new] > margin]


def _senses(settings: Look, languages: tuple[str, str]) -> Senses:
    """A word in the glossary has the senses given there, and no others."""
    glossary = {} if settings.glossary == NO_PATH else read_glossary(Path(settings.glossary))
    if path := find_ding(settings.dictionary, languages):
        return read_ding(path) | glossary
    if settings.dictionary != "none":
        print(
            f"note: there is no dictionary from {' to '.join(languages)}, so the photo chooses only "
            "among the model's own alternatives and the glossary's senses",
            file=sys.stderr,
        )
    return glossary


BATCH = 8
REMEMBERED = 10_000  # texts, or 30 MB
FILES = ("*.json", "*.model", "model*.safetensors")


class Eyes:
    """SigLIP or SigLIP 2. A photo's vector times a text's is their logit, less `bias`."""

    def __init__(self, name: str, device: torch.device) -> None:
        name, revision = pinned(name)
        transformers.logging.set_verbosity_error()  # it warns of ids that SigLIP never uses
        if not (folder := Path(name)).is_dir():
            folder = from_hub("the image-text encoder", name, revision, _whole, *FILES)
        try:
            transformers.logging.disable_progress_bar()  # the download's is the one worth seeing
            network: Any = transformers.SiglipModel.from_pretrained(folder)
            self.processor = transformers.AutoProcessor.from_pretrained(folder)
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"the image-text encoder {name} cannot be loaded: {reason}") from None
        for module in network.modules():
            if type(module) is nn.Linear:
                module.__class__ = Affine
        self.network, self.device = network.float().to(device), device
        self.bias = network.logit_bias.item()
        self.known: dict[str, Tensor] = {}

    def forget(self) -> None:
        """Between jobs, so that memory stays level over a long input."""
        if len(self.known) > REMEMBERED:
            self.known = {}  # not cleared: another thread may be reading it

    @torch.inference_mode()
    def photos(self, pictures: Sequence[Picture]) -> Tensor:
        vectors = []
        with computing_in("auto", self.device):
            for start in range(0, len(pictures), BATCH):
                images = [open_photo(picture) for picture in pictures[start : start + BATCH]]
                pixels = self.processor.image_processor(images, return_tensors="pt").pixel_values
                vectors.append(self.network.vision_model(pixels.to(self.device)).pooler_output)
        return _unit(torch.cat(vectors)) * self.network.logit_scale.exp().cpu()

    @torch.inference_mode()
    def texts(self, lines: Sequence[str]) -> list[Tensor]:
        """SigLIP was trained on lower-cased texts padded to one length, and reads the padding."""
        known = self.known
        if not (new := [line for line in dict.fromkeys(lines) if line not in known]):
            return [known[line] for line in lines]
        longest = self.network.config.text_config.max_position_embeddings
        options = {"truncation": True, "max_length": longest, "padding": "max_length"}
        with computing_in("auto", self.device):
            for start in range(0, len(new), BATCH):
                part = new[start : start + BATCH]
                ids = self.processor.tokenizer(list(map(str.lower, part)), **options).input_ids
                found = self.network.text_model(torch.tensor(ids, device=self.device))
                known.update(zip(part, _unit(found.pooler_output), strict=True))
        return [known[line] for line in lines]


def _whole(folder: Path) -> bool:
    return all(any(folder.glob(part)) for part in ("model*", "tokenizer*", "preprocessor*"))


def _unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors.float(), dim=1).cpu()
