"""A workspace as the translate stage leaves it, made up in a moment instead of trained."""

import random
import shutil

from PIL import Image

from pipeline.config.params import load_params
from pipeline.corpora.split import Split, part_of
from pipeline.evaluation.forms import Language
from pipeline.planning.presets import compose
from pipeline.support.files import read_lines, write_json, write_lines, write_text
from pipeline.vision.inventory import Inventory

from .helpers import ROOT

GERMAN = Language("de")
WORDS = ["Hund", "Ball", "Mann", "Frau", "Schnee", "rote", "blaue", "läuft", "sieht", "im", "und"]
LATENT = {
    "kl": {"label": "KL (nats)", "digits": 2, "headline": True},
    "swap_loss": {"label": "loss with another z", "digits": 2, "headline": False},
    "image_loss": {"label": "image loss", "digits": 0, "headline": False},
    "image_loss_of_mean": {"label": "image loss of the mean", "digits": 0, "headline": False},
}


def sentences(count, seed=0):
    rng = random.Random(seed)
    return [f"Ein {' '.join(rng.choices(WORDS, k=rng.randint(6, 12)))}." for _ in range(count)]


def spoilt(lines, rate, seed):
    """With a share of the words replaced."""
    rng = random.Random(seed)
    return [
        " ".join("Baum" if rng.random() < rate else word for word in line.split()) for line in lines
    ]


def write_corpus(folder, *arguments, size=120, photographed=40):
    write_text(folder / "params.yaml", compose(ROOT, arguments))
    shutil.copytree(ROOT / "presets", folder / "presets")
    params, photos = load_params(folder / "params.yaml"), folder / "data/corpus/photos"
    photos.mkdir(parents=True)
    for i in range(photographed):
        Image.new("RGB", (32, 32), (5 * i % 256, 90, 200)).save(photos / f"{i}.png")
    lists = {"training": {}, "tests": {}}
    for split in ("train", "val", *params.corpus.tests):
        source = [f"A dog sees ball {i}." for i in range(size)]
        raw = Split(source, sentences(size, split), [f"{i}.png" for i in range(size)])
        tokens = Split(*(GERMAN.from_plain(s).tokens for s in (source, raw.target)), raw.images)
        raw.write(folder / "data/corpus" / part_of(split), split, params.corpus.languages)
        tokens.write(folder / "data/tokens" / part_of(split), split, params.corpus.languages)
        lists[part_of(split)][split] = raw.images
    for part, names in lists.items():
        Inventory.take(names, photos).save(folder / f"data/corpus/inventory/{part}.json")
    write_json(folder / "data/tokens/filtered.json", {"train": {"empty": 1, "too_long": 2}})
    return params


def write_run(folder, run, outputs, diagnostics=None, photos=None, base="", **selected):
    """`outputs` has readable lines by SPLIT or SPLIT.CONDITION."""
    target, system = folder / "runs/translations" / run, run.split("-")[0]
    for name, lines in outputs.items():
        write_lines(target / f"{name}.txt", GERMAN.from_plain(lines).tokens)
        write_lines(target / f"{name}.detok.txt", lines)
    row = {"bleu": 30.0, "perplexity": 5.0, "epoch": 2, **selected}
    figures = {
        "selected": row | {"update": 20},
        "splits": {name: {"perplexity": 5.0, "photos": photos} for name in outputs},
        "system": {
            "description": f"What {system} does.",
            "reads_images": system != "nmt",
            "base": base,
            "control": system == "shuffled",
            "needs_image_at_test": any("." in name for name in outputs),
        },
        "diagnostics": diagnostics or {},
        "features": {},
    }
    write_json(target / "figures.json", figures)
    for phase, updates in (("pretrain", (5, 10)), ("finetune", (10, 20, 30))):
        for name, value in row.items():
            log = ["step\t" + name, *(f"{u}\t{value * (1 - abs(u - 20) / 90)}" for u in updates)]
            write_lines(folder / f"runs/curves/{phase}/{run}/plots/metrics/{name}.tsv", log)


def experiment(folder, *arguments, size=120, photographed=40, kl=2.0, swap_loss=1.5, **more):
    """`gated` is far better where it sees the right photo. The others are equally good."""
    defaults = ("systems=[nmt,vmmt_c,gated]", "seeds=[1,2,3]")
    params = write_corpus(folder, *defaults, *arguments, size=size, photographed=photographed)
    for run in (run for system in params.systems for run in params.runs(system)):
        outputs = {}
        for split in ("val", *params.corpus.tests):
            references = sentences(size, split)
            outputs[split] = blind = spoilt(references, 0.3, run + split)
            if run.startswith("gated"):
                outputs[split] = spoilt(references[:photographed], 0.05, run) + blind[photographed:]
                outputs[f"{split}.wrong_image"] = blind
                given = [f"{(i + 1) % photographed}.png" for i in range(photographed)]
                path = folder / f"runs/translations/{run}/{split}.wrong_image.images"
                write_lines(path, given + [""] * (size - photographed))
        if run.startswith("vmmt"):
            figures = {"kl": kl, "swap_loss": swap_loss, "image_loss": 90, "image_loss_of_mean": 99}
            figures |= more
            write_run(folder, run, outputs, LATENT, **figures)
        else:
            write_run(folder, run, outputs, photos=photographed if "gated" in run else None)
    return folder


def write_photos(folder, count):
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for i in range(count):
        Image.new("RGB", (64, 48), (9 * i, 120, 40)).save(folder / f"images/{i}.png")
    return [f"{i}.png" for i in range(count)]


def write_commute(folder, pairs):
    right = [f"{word} {i} ist hier." for i in range(pairs) for word in ("Der Kran", "Die Fliege")]
    files = {
        "src.en": [f"Thing {i // 2} is <here>." for i in range(2 * pairs)],
        "correct.de": right,
        "incorrect.de": [right[i ^ 1] for i in range(2 * pairs)],
        "img.order": write_photos(folder, 2 * pairs),
    }
    for name, lines in files.items():
        write_lines(folder / name, lines)
    return folder


def write_dejavu(folder):
    keys = ["crane\t{}\tkran\t", "crane\t{}\tKranich, vogel\t"]
    keys += ["wing\t{}\tflügel\taile", "wing\t{}\tkotflügel\tgarde-boue"]
    rows = map(str.format, keys, write_photos(folder, 4))
    write_lines(folder / "senses.tsv", ["word\timage\tde\tfr", *rows])
    return folder


def with_contrasts(folder, *arguments, **options):
    """An `experiment` in which `gated` has both lines of 9 pairs in 12. The others have one."""
    sets = write_commute(folder / "commute", 12), write_dejavu(folder / "dejavu")
    experiment(folder, f"evaluate.contrasts=[{sets[0]},{sets[1]}]", *arguments, **options)
    right = read_lines(sets[0] / "correct.de")
    for run in (folder / "runs/translations").iterdir():
        seen = 18 * run.name.startswith("gated")
        chosen = [i if i < seen else i - i % 2 for i in range(24)]
        scores = {"right": [int(i == c) for i, c in enumerate(chosen)], "wrong": [0.5] * 24}
        write_json(run / "commute.json", {"written": [right[i] for i in chosen], **scores})
        nouns = ["der Kran", "die Kranich" if seen else "der Kran", "der Flügel", "der Flügel"]
        write_json(run / "dejavu.json", {"written": [f"Warum ist {n} hier?" for n in nouns]})
    return folder
