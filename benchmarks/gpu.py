"""Times training, search and features on a GPU: python -m benchmarks.gpu [BASE]

It needs no corpus. Sentences are random words at Multi30k's lengths, and photos are noise.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from pipeline.bases.base_tokenizer import tokenizer_of
from pipeline.data.pairs import Pairs
from pipeline.decoding.search import search
from pipeline.models.systems import build
from pipeline.ops.precision import computing_in, open_device
from pipeline.planning.runs import finetune_run
from pipeline.support.errors import reporting_errors
from pipeline.text.vocabulary import EOS
from pipeline.vision.extract import Extractor

from .features import SIZE
from .harness import in_turns, per_second, settings
from .training import FEATURES, LSTM, TINY, timed_updates

WORDS, LENGTHS, PAIRS = 10_000, (7, 22), 29_000
UPDATES, SENTENCES, BEAM, PHOTOS = 30, 400, 5, 2048
WAYS = {"graphs": (), "no_graphs": ("training.cuda_graphs=false",)}


def random_pairs(size: int, device: torch.device) -> Pairs:
    rng = np.random.default_rng(0)
    lengths = rng.integers(*LENGTHS, size)
    source, target = ([[*rng.integers(EOS + 1, WORDS, n), EOS] for n in lengths] for _ in "st")
    return Pairs(source, target, device, rng.random((size, FEATURES)).astype("f2"), np.arange(size))


def system_of(recipe: tuple[str, ...], device: torch.device) -> tuple[Any, Any]:
    run, words = finetune_run(settings(*recipe), "vmmt_c", 1), [" ".join(map(str, range(WORDS)))]
    return build(run, tokenizer_of(run).vocabulary(words, words), FEATURES).to(device), run


def training(recipe: tuple[str, ...], pairs: Pairs) -> Callable[[], float]:
    system, run = system_of(recipe, pairs.device)
    return timed_updates(system.train(), pairs, run, UPDATES)


def decoding(recipe: tuple[str, ...], pairs: Pairs) -> dict[str, float]:
    """An untrained model writes until the length limit, about three times as far as a trained one."""
    system = system_of(recipe, pairs.device)[0].eval()

    def measure(precision: str) -> float:
        with computing_in(precision, pairs.device):
            return per_second(len(pairs), partial(search, system, pairs, BEAM))

    return in_turns({precision: partial(measure, precision) for precision in ("fp32", "auto")})


def features(device: torch.device) -> dict[str, float]:
    extractor = Extractor("resnet50", "random", device)
    with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
        Image.effect_noise(SIZE, 20).convert("RGB").save(file.name, quality=95)
        photos = [Path(file.name)] * PHOTOS
        return in_turns({"resnet50": partial(per_second, PHOTOS, partial(extractor, photos))})


def main(base: str = "google-t5/t5-base") -> None:
    device = open_device("cuda")
    recipes = {"transformer": TINY, "lstm": LSTM, "pretrained": ("t5", f"model.base={base}")}
    pairs, few = random_pairs(PAIRS, device), random_pairs(SENTENCES, device)

    def show(case: str, figures: object) -> None:
        print(json.dumps({case: figures}), flush=True)

    show("hardware", [torch.cuda.get_device_name(), torch.get_num_threads(), torch.__version__])
    for name, recipe in recipes.items():
        ways = {way: training(recipe + more, pairs) for way, more in WAYS.items()}
        show(f"train_{name}, target tokens/s", in_turns(ways))
        show(f"decode_{name}, sentences/s", decoding(recipe, few))
    show("features, images/s", features(device))


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
