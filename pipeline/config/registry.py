"""Systems, backbones and metrics by name: each is one file in its folder. Listing them needs no torch."""

from pathlib import Path

MODELS = Path(__file__).parents[1] / "models"
OWN = MODELS.with_name("evaluation") / "own"
ENSEMBLE = "ensemble"  # its name in the results
CHAT = "chat"  # the stage, and the folder, of the chat models

# The description models, named SOURCE_TARGET. An mlm sees the image, and an lm does not.
VARIANTS = ("mlm", "lm_lm", "mlm_mlm", "lm_mlm", "mlm_lm")
DESCRIBERS = ("lm", *VARIANTS)


def _names(folder: Path) -> tuple[str, ...]:
    stems = (path.stem for path in sorted(folder.glob("[!_]*.py")))
    return tuple(filter(str.isidentifier, stems))


SYSTEMS = tuple(name for name in _names(MODELS / "systems") if name not in (ENSEMBLE, *DESCRIBERS))
BACKBONES = _names(MODELS / "backbones")
METRIC_FILES = {name: OWN / f"{name}.py" for name in _names(OWN)}


def system_file(name: str) -> Path:
    return MODELS / ("describer.py" if name in DESCRIBERS else f"systems/{name}.py")


def backbone_file(name: str) -> Path:
    return MODELS / f"backbones/{name}.py"
