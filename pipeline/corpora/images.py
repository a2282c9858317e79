"""Where each split's images are looked for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..support.errors import InputError
from ..vision.inventory import Inventory
from ..vision.store import WHERE_TO_GET
from .findings import some_names
from .split import Split


def take_inventory(splits: Mapping[str, Split], folders: Sequence[Path]) -> Inventory:
    """A name that the first folder lacks is looked for in the next."""
    lists = {name: split.images for name, split in splits.items()}
    inventory = Inventory.take(lists, folders[0])
    for folder in [] if inventory.ready_made else folders[1:]:
        left = [name for names in lists.values() for name in names if name not in inventory.photos]
        photos = Inventory.take({"": left}, folder).photos
        inventory = replace(inventory, photos=inventory.photos | photos)
    return inventory


def with_own_photos(inventory: Inventory, own: Sequence[str], folder: Path) -> Inventory:
    """The photos in `folder` come first for the splits in `own`."""
    if inventory.ready_made or not own:  # photos and ready-made features are never mixed
        return inventory
    photos = Inventory.take({name: inventory.lists[name] for name in own}, folder).photos
    others = {
        image for name, images in inventory.lists.items() if name not in own for image in images
    }
    for name in sorted(others & photos.keys() & inventory.photos.keys()):
        if photos[name]["sha256"] != inventory.photos[name]["sha256"]:
            raise InputError(
                f"two test sets name {name}, which is both {photos[name]['path']} and "
                f"{inventory.photos[name]['path']}; rename the first, and its entry"
            )
    return replace(inventory, photos=inventory.photos | photos)


def require_images(system: str, train: Split, found: Sequence[bool], folder: Path) -> None:
    if not any(train.images):
        raise InputError(
            f"{system} needs images, and no training pair names one. List them in train.images, "
            "or in a table's column (corpus.columns.image), or train without: systems: [nmt]."
        )
    if not any(found):
        raise InputError(
            f"{system} needs images, and {folder} has none of those that the training pairs name, "
            f"such as {some_names(train)}. {WHERE_TO_GET}"
        )
