"""The reverse model trained and decoded by fairseq's own commands, in fairseq's own environment."""

import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .config.schema import Run, SelectingPhase
from .support.errors import InputError
from .support.files import read_lines, staged, write_lines
from .support.resume import Resume

CHUNK = 50_000


def program(name: str) -> Path:
    """Where `make fairseq` puts fairseq-NAME. That is outside the workspace, for `--temp` runs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    path = (
        Path(os.environ.get("VMMT_FAIRSEQ", cache / "vmmt" / "fairseq")) / "bin" / f"fairseq-{name}"
    )
    if not path.exists():
        raise InputError(
            f"backtranslate.engine is fairseq, but there is no {path}; run `make fairseq`, "
            "or set VMMT_FAIRSEQ to a conda environment that has fairseq 0.12.3"
        )
    return path


def call(name: str, *arguments: object) -> str:
    """Run fairseq-NAME and return its log."""
    # fairseq's checkpoints hold Python objects. The only ones that it loads here are its own.
    environment = os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1", "PYTHONUTF8": "1"}
    command = [str(word) for word in (program(name), *arguments)]
    done = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    if done.returncode:
        raise InputError(f"fairseq-{name} failed:\n" + "\n".join(done.stdout.splitlines()[-10:]))
    return done.stdout


def flags(**options: object) -> list[str]:
    """batch_size=8, cpu=True -> --batch-size 8 --cpu"""
    words = []
    for name, value in options.items():
        if value is not False:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


def model_flags(run: Run) -> list[str]:
    """fairseq's nearest model. Its LSTM differs from ours by input feeding."""
    model = run.model
    sizes = flags(
        encoder_layers=model.encoder_layers,
        decoder_layers=model.decoder_layers,
        encoder_embed_dim=model.width,
        decoder_embed_dim=model.width,
        dropout=model.dropout,
    )
    if model.backbone == "lstm":
        return sizes + flags(
            arch="lstm",
            encoder_bidirectional=True,
            encoder_hidden_size=model.width // 2,
            decoder_hidden_size=model.width,
            decoder_out_embed_dim=model.width,
        )
    return sizes + flags(
        arch="transformer",
        encoder_ffn_embed_dim=model.feedforward,
        decoder_ffn_embed_dim=model.feedforward,
        encoder_attention_heads=model.heads,
        decoder_attention_heads=model.heads,
        encoder_normalize_before=True,
        decoder_normalize_before=True,
        share_all_embeddings=True,
    )


def training_flags(run: Run, updates: int) -> list[str]:
    """The run's optimiser, batches and schedule. `updates` is the length of a linear decay."""
    training, phase = run.training, run.phase
    schedule = {
        "linear": flags(
            lr_scheduler="polynomial_decay", total_num_update=max(updates, phase.warmup + 1)
        ),
        "inverse_sqrt": flags(lr_scheduler="inverse_sqrt"),
        "constant": flags(lr_scheduler="fixed"),
        "halving": flags(lr_scheduler="fixed", force_anneal=9, lr_shrink=0.5),
    }[phase.schedule]
    return schedule + flags(
        **{"max_tokens" if training.batch_unit == "tokens" else "batch_size": training.batch_size},
        required_batch_size_multiple=1,
        criterion="label_smoothed_cross_entropy",
        label_smoothing=training.label_smoothing,
        optimizer="adam",
        adam_betas=(0.9, training.adam_beta2),
        weight_decay=training.weight_decay,
        lr=phase.lr,
        warmup_updates=max(phase.warmup, 1),
        max_update=updates,
        clip_norm=training.clip,
        seed=run.seed,
        cpu=training.device == "cpu",
        distributed_world_size=1,  # or it takes every GPU
        num_workers=0,
        log_format="json",
    )


def binarise(folder: Path, source: str, target: str, destination: Path) -> None:
    """folder/train.LANG and folder/val.LANG in fairseq's format, with one dictionary."""
    splits = flags(trainpref=folder / "train", validpref=folder / "val", destdir=destination)
    call(
        "preprocess",
        *splits,
        *flags(source_lang=source, target_lang=target, joined_dictionary=True),
    )


def hypotheses(log: str) -> list[str]:
    """The translations in fairseq-generate's output, in the order of its input."""
    rows = [line.split("\t") for line in log.split("\n") if line.startswith("H-")]
    return [row[2] for row in sorted(rows, key=lambda row: int(row[0][2:]))]


def train_reverse(run: Run, text: Path, output: Path, resume: Resume) -> None:
    """`text` has train.LANG and val.LANG, in subwords."""
    assert isinstance(run.phase, SelectingPhase)
    data, checkpoints = resume.folder / "data", resume.folder / "checkpoints"
    with staged(data) as draft:
        binarise(text, run.source, run.target, draft)
    lines = read_lines(text / f"train.{run.target}")
    size = (
        sum(len(line.split()) + 1 for line in lines)
        if run.training.batch_unit == "tokens"
        else len(lines)
    )
    selection = flags(
        eval_bleu=True,
        eval_bleu_remove_bpe=True if run.tokenizer == "moses" else "sentencepiece",
        eval_bleu_args='{"beam": 1, "max_len_a": 2, "max_len_b": 10}',
        best_checkpoint_metric="bleu",
        maximize_best_checkpoint_metric=True,
        validate_interval=math.ceil(run.phase.validate_every),
        save_interval=math.ceil(run.phase.validate_every),
        patience=run.phase.patience,
        no_epoch_checkpoints=True,
        save_dir=checkpoints,
    )
    updates = math.ceil(run.phase.epochs * math.ceil(size / run.training.batch_size))
    print(f"fairseq-train: {updates} updates", flush=True)
    log = call("train", data, *model_flags(run), *training_flags(run, updates), *selection)
    with staged(output) as draft:
        write_lines(draft / "train.log", log.splitlines())
        shutil.copy(data / f"dict.{run.source}.txt", draft / "dict.txt")
        shutil.copy(checkpoints / "checkpoint_best.pt", draft / "model.pt")


def backtranslate(
    model: Path,
    lines: list[str],
    languages: tuple[str, str],
    beam: int,
    resume: Resume,
    device: str,
) -> list[str]:
    """Sources for target-language `lines`; both are BPE pieces."""
    source, target = languages
    pair, dictionary = flags(source_lang=target, target_lang=source), model / "dict.txt"

    def translate(chunk: Sequence[str]) -> np.ndarray:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_lines(folder / f"mono.{target}", chunk)
            call(
                "preprocess",
                *pair,
                *flags(
                    only_source=True, testpref=folder / "mono", srcdict=dictionary, destdir=folder
                ),
            )
            shutil.copy(dictionary, folder / f"dict.{source}.txt")
            search = flags(
                beam=beam,
                max_len_a=2,
                max_len_b=10,
                max_tokens=8000,
                num_workers=0,
                results_path=folder,
                cpu=device == "cpu",
            )
            call("generate", folder, *pair, "--path", model / "model.pt", *search)
            return np.array(hypotheses((folder / "generate-test.txt").read_text("utf-8")))

    return [
        line
        for chunk in resume.chunks(lines, CHUNK, translate, "back-translating")
        for line in chunk.tolist()
    ]
