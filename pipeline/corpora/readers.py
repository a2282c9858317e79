"""Finds the module that reads a corpus."""

from importlib import import_module
from types import ModuleType

from ..config.corpus import Corpus


def reader_of(corpus: Corpus) -> ModuleType:
    return import_module(f".{corpus.name}", __package__)
