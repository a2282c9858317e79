"""Finds a dictionary's file: where Debian installs it, or else in an archive that is downloaded once."""

import io
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import write_bytes

DEBIAN, XZ = "https://deb.debian.org", b"\xfd7zXZ\0"


def from_debian(installed: Path, package: str, sha256: str) -> Path | None:
    """The last of a package's archives holds its files."""
    advice = f"Install {Path(package).name.partition('_')[0]}."
    return unpacked(
        installed,
        lambda: fetch(f"debian/pool/main/{package}", sha256, advice, host=DEBIAN),
        f".{installed}",
        lambda data: data[data.rindex(XZ) :],
    )


def unpacked(
    installed: Path,
    download: Callable[[], Path],
    member: str,
    tar: Callable[[bytes], bytes] = bytes,
) -> Path | None:
    """None, with a note, if it cannot be had. `tar` finds the tar file in what was downloaded."""
    if installed.is_file():
        return installed
    try:
        archive = download()
    except InputError as error:
        print(f"note: {error}", file=sys.stderr)
        return None
    if not (path := archive.with_name(Path(member).name)).is_file():
        with tarfile.open(fileobj=io.BytesIO(tar(archive.read_bytes()))) as files:
            file = files.extractfile(member)
            assert file, "the checksum vouches for it"
            write_bytes(path, file.read())
    return path
