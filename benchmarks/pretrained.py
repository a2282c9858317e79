"""Speed on t5-base, beside transformers with peft and beside CTranslate2.

python -m benchmarks.pretrained MULTI30K prints these cases alone.
"""

import gzip
import json
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import pipeline  # noqa: F401  (it must come before torch, to set how threads wait)

# isort: split
import numpy as np
import peft
import torch
import transformers

from pipeline.bases.network import ALPHA
from pipeline.bases.snapshot import folder_of
from pipeline.data.pairs import Pairs
from pipeline.decoding.search import search
from pipeline.models.system import Objective
from pipeline.ops.precision import computing_in, has_bf16, open_device, resolve
from pipeline.planning.presets import settings
from pipeline.planning.untrained import untrained
from pipeline.training.optimizer import Optimizer

from .harness import ROOT, in_turns, per_second, with_ratios

BASE, PREFIX = "google-t5/t5-base", "translate English to German: "
BATCH, STEPS, SENTENCES, BEAM = 32, 2, 64, 4


class Pretrained:
    def __init__(self, sources: list[str], targets: list[str]) -> None:
        self.sources, self.targets, self.device = sources, targets, open_device()
        self.model = untrained(BASE, ("en", "de"))
        self.model.system.to(self.device)
        self.folder = folder_of(self.model.run.model)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder)
        self.bf16 = self.device.type == "cuda" or has_bf16()  # the peer's best precision
        self.precisions = {
            "ours": resolve("auto", self.device),
            "peer": "bf16" if self.bf16 else "fp32",
        }

    def train(self) -> dict[str, Any]:
        """Both sides take the same batches of like lengths, with adapters of one rank and Adam."""
        model, recipe = self.model, settings(ROOT / "presets", "t5")
        pairs = Pairs(
            model.encode_sources(self.sources), model.encode_targets(self.targets), self.device
        )
        order = np.argsort(pairs.target.lengths, kind="stable")
        batches = order[len(order) // 2 :][: STEPS * BATCH].reshape(STEPS, BATCH)
        tokens = int(pairs.target.lengths[batches].sum())
        system, optimizer = model.system.train(), Optimizer(model.system, model.run, self.device)
        system.backbone.dropout = 0.0  # type: ignore[assignment]
        share = recipe.finetune.sampled_words / model.vocabulary.outputs
        chance = (
            torch.full([model.vocabulary.outputs], share) if self.device.type == "cpu" else None
        )
        optimizer.set_rate(0)  # so that the base is what is decoded afterwards

        def ours() -> None:
            for rows in batches:
                system.zero_grad()
                with computing_in("auto", self.device):
                    loss = system(pairs.batch(rows), Objective(torch.tensor(1), 0, chance))["loss"]
                loss.backward()
                optimizer.step().item()

        ours()
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        sides = {"ours": ours, "peer": self._peft_steps(batches)}
        return self._compare(sides, tokens, "target tokens/s") | {"peak_gb": round(memory, 1)}

    def _peft_steps(self, batches: np.ndarray) -> Callable[[], None]:
        adapters = peft.LoraConfig(
            r=self.model.run.model.rank, lora_alpha=ALPHA, target_modules="all-linear"
        )
        peer = peft.get_peft_model(self._peer(), adapters).train()
        adam = torch.optim.AdamW([p for p in peer.parameters() if p.requires_grad], fused=True)

        def steps() -> None:
            for rows in batches:
                inputs = self._inputs(rows, text_target=[self.targets[i] for i in rows])
                inputs["labels"][inputs["labels"] == self.tokenizer.pad_token_id] = -100
                adam.zero_grad()
                loss = peer(**inputs).loss
                loss.backward()
                adam.step()
                loss.item()

        return steps

    def decode(self, scratch: Path) -> dict[str, Any]:
        import ctranslate2

        model, lines, peer = self.model, self.sources[:SENTENCES], self._peer().eval()
        pairs, threads = (
            Pairs(model.encode_sources(lines), None, self.device),
            torch.get_num_threads(),
        )
        ctranslate2.converters.TransformersConverter(str(self.folder)).convert(str(scratch / "t5"))
        engine = ctranslate2.Translator(
            str(scratch / "t5"), self.device.type, compute_type="int8", intra_threads=threads
        )
        torch.set_num_threads(threads)
        model.system.eval()
        outputs: dict[str, list[str]] = {}

        def ours() -> None:
            with computing_in("auto", self.device):
                found = search(model.system, pairs, BEAM, batch_size=BATCH)
            outputs["ours"] = [model.text(one[0].ids) for one in found]

        def generate() -> None:
            found: dict[int, Any] = {}
            for rows in np.argsort(pairs.source.lengths, kind="stable").reshape(-1, BATCH):
                options = {"num_beams": BEAM, "max_new_tokens": 100, "early_stopping": True}
                found |= dict(
                    zip(rows, peer.generate(**self._inputs(rows), **options), strict=True)
                )
            outputs["peer"] = [self._text(found[i]) for i in range(len(lines))]

        def translate_batch() -> None:
            pieces = [[*self.tokenizer.tokenize(PREFIX + line), "</s>"] for line in lines]
            found = engine.translate_batch(pieces, beam_size=BEAM, max_batch_size=BATCH)
            ids = (self.tokenizer.convert_tokens_to_ids(one.hypotheses[0]) for one in found)
            outputs["ctranslate2"] = list(map(self._text, ids))

        sides = {"ours": ours, "peer": generate, "ctranslate2": translate_batch}
        result = self._compare(sides, len(lines), "sentences/s")
        mine = outputs.pop("ours")
        same = {
            name: round(fmean(map(str.__eq__, mine, each)), 3) for name, each in outputs.items()
        }
        return result | {
            "ratio_to_ctranslate2": round(result["ours"] / result["ctranslate2"], 2),
            "share_of_outputs_equal_to_ours": same,
        }

    def _compare(self, sides: dict[str, Any], amount: int, unit: str) -> dict[str, Any]:
        timed: dict[str, Any] = {n: partial(per_second, amount, work) for n, work in sides.items()}
        return with_ratios(in_turns(timed, digits=2)) | {"unit": unit, "precision": self.precisions}

    def _peer(self) -> Any:
        dtype = torch.bfloat16 if self.bf16 else torch.float32
        peer = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            self.folder, dtype=dtype, dropout_rate=0.0
        )
        return peer.to(self.device)

    def _inputs(self, rows: np.ndarray, **targets: list[str]) -> Any:
        lines = [PREFIX + self.sources[i] for i in rows]
        return self.tokenizer(lines, **targets, padding=True, return_tensors="pt").to(self.device)

    def _text(self, ids: Any) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))


def cases(multi30k: Path) -> Iterator[tuple[str, Any]]:
    sources, targets = (
        gzip.decompress(next(multi30k.glob(f"**/raw/val.{side}.gz")).read_bytes()).decode()
        for side in ("en", "de")
    )
    pretrained = Pretrained(sources.splitlines(), targets.splitlines())
    yield "train_pretrained", pretrained.train()
    with tempfile.TemporaryDirectory() as scratch:
        yield "decode_pretrained", pretrained.decode(Path(scratch))


if __name__ == "__main__":
    print(json.dumps(dict(cases(Path(sys.argv[1])))))
