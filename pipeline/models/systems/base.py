"""The pretrained base as it was downloaded, with no training here."""

from ..system import System


class Base(System):
    learns = False
