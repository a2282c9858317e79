"""The trained models that come with vmmt, found by their names from any folder."""

from importlib.util import find_spec
from pathlib import Path

from .config.params import TEMPLATE
from .support.errors import InputError, suggestion

FOLDER = "pretrained"


def home() -> Path:
    """Where the models lie. A workspace's copy of the code has none, and uses the installed ones."""
    installed = find_spec("vmmt")
    package = [Path(installed.origin).parent] if installed and installed.origin else []
    places = [TEMPLATE, *(each / "template" for each in package), *(p.parent for p in package)]
    return next((place for place in places if _models(place)), TEMPLATE)


def located(path: Path) -> Path:
    """A folder of the user's comes first. No name under pretrained/ is left for the Hub to answer."""
    if path.parts[:1] != (FOLDER,) or path.exists():
        return path
    place = home()
    if (place / path).is_dir():
        return place / path
    names = [f"{FOLDER}/{name}" for name in _models(place)]
    advice = suggestion(str(path), names) if names else "install vmmt again, as it has none"
    raise InputError(f"{path} is neither a folder nor a model that comes with vmmt; {advice}")


def _models(place: Path) -> list[str]:
    return sorted(path.parent.name for path in place.glob(f"{FOLDER}/*/model.json"))
