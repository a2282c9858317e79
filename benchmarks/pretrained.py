"""Speed on t5-base, beside transformers with peft.

python -m benchmarks.pretrained MULTI30K prints these cases alone.
"""

import json
import resource
import sys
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

from .bases import BASE, BEAM, PREFIX
from .harness import ROOT, in_turns, per_second, raw_lines, with_ratios

BATCH, STEPS, SENTENCES = 32, 2, 64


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

    def decode(self) -> dict[str, Any]:
        """The graph's search, which prunes nothing."""
        model, lines, peer = self.model, self.sources[:SENTENCES], self._peer().eval()
        pairs = Pairs(model.encode_sources(lines), None, self.device)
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

        result = self._compare({"ours": ours, "peer": generate}, len(lines), "sentences/s")
        same = fmean(map(str.__eq__, *outputs.values()))
        return result | {"share_of_outputs_equal": round(same, 3)}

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
    pretrained = Pretrained(raw_lines(multi30k, "val.en"), raw_lines(multi30k, "val.de"))
    yield "train_pretrained", pretrained.train()
    yield "decode_pretrained_exactly", pretrained.decode()


if __name__ == "__main__":
    print(json.dumps(dict(cases(Path(sys.argv[1])))))
