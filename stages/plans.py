"""For each stage, all that its result depends on besides other stages' outputs."""

from collections.abc import Iterator
from functools import cache, reduce
from pathlib import Path
from typing import Any

from pipeline.config.registry import CHAT, ENSEMBLE, METRIC_FILES, backbone_file, system_file
from pipeline.config.schema import EXECUTION, PATH_KEYS, Params, listed
from pipeline.corpora.locating import unwatched_state
from pipeline.models import system_class
from pipeline.planning.runs import chat_systems, needing_images, network, plan, reads
from pipeline.support.imports import Imports
from pipeline.support.resume import digest
from pipeline.text.masks import NAMES

from . import paths
from .guards import PLAN_NAMES

ROOT = paths.CODE
LANGUAGES = "corpus.source corpus.target"
DECODING = f"decode look evaluate.contrasts corpus.tests {LANGUAGES}"
ASKING = "decode.command decode.length_penalty look.glossary evaluate.contrasts corpus.tests corpus.tokenizer"
SCORING = "systems seeds ensemble describe.variants corpus evaluate"
SCRIPTS = {name: script for script, name in PLAN_NAMES.items()}
Plan = dict[str, Any] | None


def plans(params: Params) -> dict[str, Plan]:
    """By file name: a stage's settings, and fingerprints of its code and of the files that it is given.

    config/ and planning/ are no part of any stage's code, since all that they do shows in the settings.
    """
    imports = Imports(ROOT, [ROOT / "pipeline" / name for name in ("config", "planning")])
    values, found = params.model_dump(), dict[str, Plan]()
    watched = (key for key, stages in PATH_KEYS.items() if stages)
    named = {key: [*map(Path, listed(_value(values, key)))] for key in watched}
    if params.corpus.mask in NAMES:
        del named["corpus.mask"]
    files = {key: digest(own) for key, own in named.items() if all(map(Path.exists, own))}
    if state := unwatched_state(params.corpus):
        files["photos"] = state
    watchers = PATH_KEYS | {"photos": ("corpus",)}
    fingerprint = cache(lambda path: (path.relative_to(ROOT).as_posix(), digest([path])))
    for name, settings, modules in _stages(params):
        stage = name.partition("/")[0]
        script = ROOT / "stages" / f"{SCRIPTS.get(stage, stage)}.py"
        found[name] = settings and {
            "settings": settings,
            "code": dict(map(fingerprint, imports.reached(script, *modules))),
            "files": {key: state for key, state in files.items() if stage in watchers[key]},
        }
    return found


def _stages(params: Params) -> Iterator[tuple[str, Plan, list[Path]]]:
    """Each stage's settings, or None if it is not needed, and the modules that it loads by name."""
    values, corpus = params.model_dump(), params.corpus

    def keys(names: str) -> dict[str, Any]:
        return {key: _value(values, key) for key in names.split()}

    def code(*systems: str) -> list[Path]:
        return [*map(system_file, systems), backbone_file(model.backbone)]

    model = network(params, corpus.languages)
    needs = {"images": bool(needing_images(params)), "mono": params.backtranslates}
    needs |= {"sources": params.distils, "general": params.lessons.enabled}
    text = keys("sample evaluate.contrasts look.fit finetune.start decode.judge")
    text |= {"corpus": corpus.model_dump(exclude={"mask"}), "needs": needs}
    yield "corpus", text, [ROOT / "pipeline" / "corpora" / f"{corpus.name}.py"]
    pieces = keys(f"{LANGUAGES} corpus.tokenizer") | {"base": model.has_base and model.checksum}
    yield "tokenize", pieces | keys("corpus.tests corpus.max_length"), []
    yield "bpe", pieces | keys("bpe"), []
    yield "lessons", pieces | keys("lessons") if params.lessons.enabled else None, []
    yield "mask", keys("corpus.mask"), []
    yield (
        "features",
        keys("features.extractor features.weights features.precision features.grid"),
        [],
    )
    yield "images", {"reads": dict(_images(params))}, []
    engine = keys("backtranslate.engine")
    synthetic = engine | keys(f"{LANGUAGES} backtranslate.beam") if params.backtranslates else None
    yield "backtranslate", synthetic, code("nmt")
    distilled = keys(f"{LANGUAGES} corpus.tokenizer corpus.max_length seeds teacher.beam")
    yield "distil", distilled if params.distils else None, code("nmt")
    for name, run in plan(params).items():
        settings = run.model_dump(exclude={"training": EXECUTION}) if run else None
        if settings and name == "reverse":
            settings |= engine
        yield name, settings, code(run.system) if run else []
    for system in params.systems:
        fitting = keys(f"look.fit look.encoder look.dictionary {LANGUAGES}")
        yield f"weigh/{system}", fitting if params.look.fits else None, code(system)
        yield f"translate/{system}", keys(DECODING), code(system)
    for variant in params.describe.variants:
        greedy = keys(f"decode.batch_size decode.precision corpus.tests {LANGUAGES}")
        yield f"translate/{variant}", greedy, [system_file(variant)]
    together = keys(f"ensemble seeds {DECODING}") if params.ensemble else None
    yield ENSEMBLE, together, code(*params.ensemble)
    asked = keys(f"{ASKING} {LANGUAGES}") | {"systems": chat_systems(params)}
    yield CHAT, asked if params.chat.systems else None, []
    yield (
        "evaluate",
        keys(SCORING) | {"chat": list(params.chat.systems)},
        [METRIC_FILES[m] for m in params.evaluate.metrics if m in METRIC_FILES],
    )
    yield (
        "report",
        params.model_dump(exclude={"training": EXECUTION, "features": {"batch_size"}}),
        [],
    )


def _images(params: Params) -> Iterator[tuple[str, list[str]]]:
    """What each stage of each system reads of the features; see images.py."""
    for system in params.systems:
        training = ["training"] if "images" in reads(system) else []
        yield f"pretrain/{system}", training or ["names"] * params.pretrain.photographed
        yield f"finetune/{system}", training
        yield f"weigh/{system}", ["photos"] * bool(params.look.fits)
        yield (
            f"translate/{system}",
            ["training", "tests"] * system_class(system).needs_image_at_test
            + ["photos"] * params.look.enabled,
        )


def _value(values: dict[str, Any], key: str) -> Any:
    return reduce(lambda section, name: section[name], key.split("."), values)
