"""The models that ship in pretrained/."""

import re

import pytest

from pipeline import Translator
from pipeline.support.files import read_lines
from pipeline.text.tokenizers import MOSES

from ..helpers import ROOT, SHARED, needs_shared, vmmt

MODEL = ROOT / "pretrained/multi30k-en-de"


@pytest.mark.parametrize("name", ["multi30k-en-de", "t5-en-de"])
def test_each_has_a_card_and_at_most_20_mb(name):
    folder = MODEL.with_name(name)
    assert (folder / "README.md").is_file()
    assert sum(file.stat().st_size for file in folder.rglob("*")) <= 20_000_000


def test_the_readme_shows_its_real_output():
    example = r'echo "(.*)" \| vmmt translate pretrained/multi30k-en-de\n +# (.*)\n'
    sentence, translation = re.search(example, (ROOT / "README.md").read_text()).groups()
    assert vmmt("translate", MODEL, stdin=sentence.encode()).stdout == f"{translation}\n"


@needs_shared
def test_it_gives_the_committed_translations_of_test_2016():
    translator = Translator.load(MODEL, device="cpu")
    run = translator.model.run
    committed = ROOT / f"benchmarks/results/distilled/translations/{run.system}-{run.seed}"
    sentences = read_lines(SHARED / "multi30k/data/task1/raw/test_2016_flickr.en.gz")[:100]
    found = map(MOSES.normaliser("de"), translator.translate(sentences, carry=False))
    assert list(found) == read_lines(committed / "test_2016_flickr.txt")[:100]
