"""Translating with t5-base, beside CTranslate2 in int8 at its best settings. Text goes in and out."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import sacrebleu
import torch
import transformers

from pipeline import Translator
from pipeline.bases.snapshot import folder_of

from .harness import in_turns, per_second, settings, with_ratios

BASE, PREFIX = "google-t5/t5-base", "translate English to German: "
BEAM = 4
BATCHES = 16, 32, 64  # of which the peer gets its fastest


class Translating:
    def __init__(self, scratch: Path) -> None:
        os.environ.setdefault("CT2_USE_EXPERIMENTAL_PACKED_GEMM", "1")  # faster, where it uses MKL
        import ctranslate2

        self.ours, self.threads = Translator.load(BASE), torch.get_num_threads()
        folder = folder_of(settings("t5").model)
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
        ctranslate2.converters.TransformersConverter(str(folder)).convert(str(scratch / "t5"))
        self.engine = partial(
            ctranslate2.Translator, str(scratch / "t5"), self.ours.device.type, compute_type="int8"
        )

    def in_batches(self, lines: list[str], references: list[str], rounds: int) -> dict[str, Any]:
        """The peer's settings are chosen on a quarter of the lines, which also warms it up."""
        some, cores = lines[: max(len(lines) // 4, 1)], self.threads
        peers = {f"{size} on each core": self._peer(cores, 1, size) for size in BATCHES}
        if cores > 1:
            peers[f"{BATCHES[-1]} shared"] = self._peer(1, cores, BATCHES[-1])
        trials = {name: per_second(len(some), partial(peer, some)) for name, peer in peers.items()}
        best, outputs = max(trials, key=trials.__getitem__), dict[str, list[str]]()
        self._translate(some[:8])

        def rate(name: str, side: Callable[[list[str]], list[str]]) -> float:
            return per_second(len(lines), lambda: outputs.update({name: side(lines)}))

        sides = {
            "ours": partial(rate, "ours", self._translate),
            "peer": partial(rate, "peer", peers[best]),
        }
        rates = with_ratios(in_turns({**sides}, 2, rounds))
        return rates | {
            "ratio_to_ctranslate2": rates["ratio"],
            "unit": "sentences/s",
            "sentences": len(lines),
            "precision": {"ours": self.ours.precision, "peer": "int8"},
            "peers_batches": best,
            "peers_trials": {name: round(each, 2) for name, each in trials.items()},
            "bleu": {
                name: round(sacrebleu.corpus_bleu(found, [references]).score, 2)
                for name, found in outputs.items()
            },
            "share_of_outputs_equal": round(fmean(map(str.__eq__, *outputs.values())), 3),
        }

    def one_at_a_time(self, lines: list[str]) -> dict[str, Any]:
        """Each side's rate is one over its median time. `ours_checked` is the Python API's default."""
        sides: dict[str, Callable[[list[str]], list[str]]] = {
            "ours": self._translate,
            "ours_checked": partial(self._translate, carry=True),
            "peer": self._peer(1, self.threads, 1),
        }
        seconds: dict[str, list[float]] = {name: [] for name in sides}
        for line in [lines[0], *lines]:  # the first warms up
            for name, side in sides.items():
                time.sleep(0.02)  # until the other side's threads have stopped spinning
                seconds[name].append(1 / per_second(1, partial(side, [line])))
        rates = {name: round(1 / median(each[1:]), 2) for name, each in seconds.items()}
        return with_ratios(rates) | {"unit": "sentences/s", "sentences": len(lines)}

    def _translate(self, lines: list[str], carry: bool = False) -> list[str]:
        torch.set_num_threads(self.threads)  # the peer may have changed it
        return self.ours.translate(lines, beam=BEAM, carry=carry, advance=lambda done: None)

    def _peer(self, batches: int, threads: int, size: int) -> Callable[[list[str]], list[str]]:
        """It runs so many `batches` of `size` at once, each on so many `threads`."""
        engine, tokenizer = (
            self.engine(inter_threads=batches, intra_threads=threads),
            self.tokenizer,
        )

        def translate(lines: list[str]) -> list[str]:
            pieces = [[*tokenizer.tokenize(PREFIX + line), "</s>"] for line in lines]
            found = engine.translate_batch(pieces, beam_size=BEAM, max_batch_size=size)
            ids = [tokenizer.convert_tokens_to_ids(one.hypotheses[0]) for one in found]
            return list(tokenizer.batch_decode(ids, skip_special_tokens=True))

        return translate
