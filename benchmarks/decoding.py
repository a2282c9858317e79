"""Decoding speed, in sentences a second, of one trained model on every side."""

import re
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from pipeline import fairseq
from pipeline.data.pairs import Pairs
from pipeline.decoding.search import search
from pipeline.models.stored import TrainedModel
from pipeline.ops.precision import computing_in, open_device, resolve

from .export import to_ctranslate2, to_fairseq
from .harness import in_turns, per_second, with_ratios

BEAM_BATCH, GREEDY_BATCH = 200, 1000


class Decoding:
    def __init__(self, model: Path, scratch: Path) -> None:
        import ctranslate2

        self.model, self.scratch, self.device = TrainedModel.load(model), scratch, open_device()
        self.model.system.to(self.device)
        self.outputs: dict[str, list[str]] = {}  # of each side's latest run
        to_ctranslate2(self.model, scratch / "ctranslate2")
        # One batch on each core is CTranslate2's fastest use of them.
        threads = torch.get_num_threads()
        self.engine = ctranslate2.Translator(
            str(scratch / "ctranslate2"),
            self.device.type,
            compute_type="int8",
            inter_threads=threads if self.device.type == "cpu" else 1,
            intra_threads=1,
        )
        torch.set_num_threads(threads)  # CTranslate2 has just set OpenMP's count, and torch's, to 1

    def beam(self, lines: list[str], outputs: int) -> dict[str, Any]:
        """Like a forward model, ours scores only the first `outputs` tokens, which are German."""
        self.model.system.backbone.outputs = outputs  # type: ignore[assignment]
        arguments = to_fairseq(self.model, lines, self.scratch / "fairseq")

        def peer() -> float:
            """By fairseq's own timer, which covers the search alone."""
            options = fairseq.flags(
                beam=5, batch_size=BEAM_BATCH, max_len_a=2, max_len_b=10, num_workers=0
            )
            log = fairseq.call("generate", *arguments, *options)
            self.outputs["peer"] = fairseq.hypotheses(log)
            return float(re.findall(r"\(([\d.]+) sentences/s", log)[0])

        sides = {
            "ours": self.ours("ours", lines, 5, BEAM_BATCH, "fp32"),
            "ours_auto": self.ours("ours_auto", lines, 5, BEAM_BATCH, "auto"),
            "peer": peer,
            "ctranslate2": self.ctranslate2("ctranslate2", lines, 5, BEAM_BATCH),
        }
        ours = {"ours": "fp32", "ours_auto": resolve("auto", self.device)}
        return self.compare(sides, ours | {"peer": "fp32", "ctranslate2": "int8"})

    def greedy(self, lines: list[str]) -> dict[str, Any]:
        self.model.system.backbone.outputs = self.model.vocabulary.outputs  # type: ignore[assignment]
        sides = {
            "ours": self.ours("ours", lines, 1, GREEDY_BATCH, "auto"),
            "ours_fp32": self.ours("ours_fp32", lines, 1, GREEDY_BATCH, "fp32"),
            "peer": self.ctranslate2("peer", lines, 1, GREEDY_BATCH),
        }
        return self.compare(sides, {"ours": resolve("auto", self.device), "peer": "int8"})

    def compare(
        self, sides: dict[str, Callable[[], float]], precision: dict[str, str]
    ) -> dict[str, Any]:
        rates = with_ratios(in_turns(sides))
        same = {
            name: round(fmean(map(str.__eq__, self.outputs[name], self.outputs["ours"])), 3)
            for name in sides
            if name != "ours"
        }
        return rates | {
            "unit": "sentences/s",
            "precision": precision,
            "share_of_outputs_equal_to_ours": same,
        }

    def ours(
        self, name: str, lines: list[str], beam: int, batch: int, precision: str
    ) -> Callable[[], float]:
        vocabulary = self.model.vocabulary

        def translate(lines: list[str]) -> None:
            pairs = Pairs([vocabulary.encode(line) for line in lines], None, self.device)
            with computing_in(precision, self.device):
                found = search(self.model.system, pairs, beam, batch_size=batch)
            self.outputs[name] = [vocabulary.decode(hypotheses[0].ids) for hypotheses in found]

        translate(lines[:batch])
        return lambda: per_second(len(lines), lambda: translate(lines))

    def ctranslate2(
        self, name: str, lines: list[str], beam: int, batch: int
    ) -> Callable[[], float]:
        def translate(lines: list[str]) -> None:
            tokens = [line.split() for line in lines]
            limit = 2 * max(map(len, tokens)) + 12  # it has one limit for all sentences
            found = self.engine.translate_batch(
                tokens, beam_size=beam, max_batch_size=batch, max_decoding_length=limit
            )
            self.outputs[name] = [" ".join(result.hypotheses[0]) for result in found]

        translate(lines[:batch])
        return lambda: per_second(len(lines), lambda: translate(lines))
