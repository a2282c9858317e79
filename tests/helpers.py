"""Small settings, models and workspaces for the tests."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch

from pipeline.config.params import check, load_params, parse_yaml
from pipeline.config.registry import SYSTEMS
from pipeline.data.pairs import Pairs
from pipeline.models.system import Objective
from pipeline.models.systems import build
from pipeline.ops import native
from pipeline.planning.presets import compose, write_params
from pipeline.planning.runs import finetune_run
from pipeline.support.files import write_json
from pipeline.text.vocabulary import EOS, SPECIALS, Vocabulary
from pipeline.workspace import init
from stages import paths

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
CPU = torch.device("cpu")
FEATURES = 12
PATCHES = 4, 6  # how many, and how wide
VOCABULARY = Vocabulary((*SPECIALS, *(f"w{i}" for i in range(37))), 30)
LEARNERS = [name for name in SYSTEMS if name != "base"]  # which needs a pretrained backbone
BACKBONES = {
    "transformer": ["model.backbone=transformer"],
    "lstm": ["model.backbone=lstm"],
    "gru": ["model.backbone=lstm", "model.cell=gru"],
}
SMALL = [
    "model.width=16",
    "model.heads=2",
    "model.feedforward=24",
    "latent.size=4",
    "latent.hidden=8",
]
# A whole graph in seconds.
TINY = [
    *SMALL,
    *("model.encoder_layers=1", "model.decoder_layers=1", "features.weights=random"),
    *("sample.pictures=6", "sample.held_out=2", "reverse.epochs=1", "pretrain.epochs=1"),
    *("finetune.epochs=2", "decode.beam=2", "describe.width=16", "describe.epochs=1"),
]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the data in ../shared")
needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
needs_kernels = pytest.mark.skipif(not native.library(), reason="needs a C++ compiler")
needs_int16 = pytest.mark.skipif(not hasattr(native.library(), "matmul"), reason="needs AVX2")


def settings(*arguments):
    return check(parse_yaml(compose(ROOT, arguments), "settings"), "settings")


@cache
def _small_settings(*arguments):
    return settings(*SMALL, *arguments)


def small_run(system="nmt", *arguments):
    plain = [
        "model.dropout=0",
        "training.precision=fp32",
        "training.device=cpu",
        "pretrain.epochs=0",
        "kl_free_bits=0",
    ]
    return finetune_run(_small_settings(*plain, *arguments), system, 1)


def small_system(run):
    torch.manual_seed(0)
    return build(run, VOCABULARY, FEATURES, PATCHES[1])


def random_pairs(count=9, device=CPU, seed=0, patches=True):
    """Targets follow from sources, so there is something to learn. Every third pair has no image."""
    rng = np.random.default_rng(seed)
    sources = [rng.integers(3, 40, rng.integers(1, 12)).tolist() for _ in range(count)]
    targets = [[3 + token % 27 for token in source[: rng.integers(1, 12)]] for source in sources]
    features = rng.standard_normal((count, FEATURES)).astype(np.float16)
    rows = np.where(np.arange(count) % 3 == 2, -1, np.arange(count))
    grid = rng.standard_normal((count, *PATCHES)).astype(np.float16)
    sides = [[*s, EOS] for s in sources], [[*t, EOS] for t in targets]
    return Pairs(*sides, device, features, rows, grid if patches else None)


def whole(pairs):
    return pairs.batch(np.arange(len(pairs)))


def terms(system, batch, smoothing=0.0, update=1.0):
    torch.manual_seed(1)
    return system(batch, Objective(torch.tensor(update), smoothing))


def gradients(system, loss):
    """By name, for the parameters that the loss reaches."""
    names, parameters = zip(*system.named_parameters(), strict=True)
    found = torch.autograd.grad(loss, parameters, allow_unused=True, retain_graph=True)
    return {name: g for name, g in zip(names, found, strict=True) if g is not None and g.any()}


@contextlib.contextmanager
def plain_torch():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "library", lambda: None)
        yield


def make_workspace(folder, *arguments):
    init(folder)
    write_params(folder, arguments)
    return folder


def stage_commands(folder):
    """The stages in the graph's order."""
    params = load_params(folder / "params.yaml")
    commands = [
        "configure",
        "corpus",
        "tokenize",
        "bpe",
        "lessons",
        "mask",
        "features training",
        "features tests",
        "images",
    ]
    commands += ["train_reverse", "backtranslate", *(f"teach {s}" for s in params.seeds), "distil"]
    commands += [f"describe_source {s}" for s in params.seeds]
    for names, stages in (
        (params.systems, ("pretrain", "finetune", "weigh", "translate")),
        (params.describe.variants, ("describe", "translate")),
    ):
        commands += [
            f"{stage} {n}-{seed}" for n in names for seed in params.seeds for stage in stages
        ]
    return [*commands, "ensemble", "chat", "evaluate", "report"]


def run_stages(folder, *commands):
    """Run stages in this process, which is much quicker than DVC. By default, all of them."""
    with contextlib.chdir(folder):
        if commands and "configure" not in commands:  # of its work, most stages need only this
            write_json(paths.PARAMS, load_params().model_dump())
        for name, *arguments in map(str.split, commands or stage_commands(folder)):
            import_module(f"stages.{name}").main(*arguments)


def environment():
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def shell(folder, *command, stdin=b"", check=True):
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment(), input=stdin, capture_output=True
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def until(condition):
    """Waits for another process. The limit only keeps a failing test from hanging."""
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def vmmt(*arguments, stdin=b"", check=True):
    return shell(ROOT, sys.executable, "-m", "pipeline", *arguments, stdin=stdin, check=check)


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
