"""The pictures that documents name. Nothing is fetched, and no file beyond the given folders is opened."""

import base64
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from ..corpora.tabular import unpack_image
from ..sheets.filling import Photo, readable


class Pictures:
    def __init__(self, root: Path, images: Path | None, unpacked: Path) -> None:
        """`root` holds the documents. Pictures from `data:` addresses are written to `unpacked`."""
        self.root, self.images, self.unpacked = root, images, unpacked
        self.allowed = [folder.resolve() for folder in (root, images) if folder]
        self.seen: dict[object, Photo] = {}
        self._readable = cache(readable)

    def find(self, address: str, document: Path) -> Photo:
        try:
            is_data = address[:5].lower() == "data:"
            photo = self._embedded(address) if is_data else self._stored(address, document.parent)
        except ValueError:
            photo = Photo(fault="has a malformed address")
        key, photo = photo.path or (address, document.parent), self._readable(photo)
        self.seen[key] = photo
        return photo

    def _embedded(self, address: str) -> Photo:
        kind, _, content = address.partition(",")
        data = unquote_to_bytes(content)
        if kind.lower().endswith(";base64"):
            data = base64.b64decode(data + b"==")
        name = unpack_image(data, self.unpacked)
        return Photo(self.unpacked / name) if name else Photo(fault="cannot be read")

    def _stored(self, address: str, folder: Path) -> Photo:
        url = urlsplit(address.replace("\\", "/"))
        is_remote, outside = bool(url.scheme or url.netloc), False
        for place in self._places(PurePosixPath(unquote(url.path)), is_remote, folder):
            path = Path(os.path.realpath(place))
            if not any(map(path.is_relative_to, self.allowed)):
                outside = True
            elif os.path.isfile(path):  # noqa: PTH113 (Path's own raises on a name that is too long)
                return Photo(path)
        if is_remote:
            return Photo(fault="is not fetched")
        return Photo(fault="lies outside the document's folder" if outside else "is missing")

    def _places(self, path: PurePosixPath, is_remote: bool, folder: Path) -> Iterator[Path]:
        parts = [part for part in path.parts if part not in (path.anchor, "..")]
        if not is_remote:
            yield self.root.joinpath(*parts) if path.anchor else folder / path
        if self.images:
            yield self.images.joinpath(*parts)
            if (name := self.allowed[1].name) in parts:
                yield self.images.joinpath(*parts[parts.index(name) + 1 :])
            if is_remote:
                yield self.images / path.name
