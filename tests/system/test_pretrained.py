"""The models that ship in pretrained/. Those with a base download it, and the photo its encoder."""

import os
import re

import pytest
from PIL import Image

from benchmarks.real_text import read_set, scores
from pipeline import Request, Translator
from pipeline.support.files import read_json, read_lines
from pipeline.text.tokenizers import MOSES

from ..helpers import ROOT, SHARED, needs_shared, shell

MODEL = ROOT / "pretrained/multi30k-en-de"
EXAMPLE = re.compile(
    r"^    (echo .*\| vmmt translate pretrained/.*)\n((?:    # .*\n)+)", re.MULTILINE
)
EXAMPLES = EXAMPLE.findall((ROOT / "README.md").read_text("utf-8"))
downloads = pytest.mark.skipif(
    not (os.environ.get("CI") or os.environ.get("VMMT_TEST_DOWNLOADS")),
    reason="downloads 2.4 GB; set VMMT_TEST_DOWNLOADS=1",
)


@pytest.mark.parametrize("name", ["multi30k-en-de", "t5-en-de", "t5-en-fr"])
def test_each_has_a_card_and_at_most_20_mb(name):
    folder = MODEL.with_name(name)
    assert (folder / "README.md").is_file()
    assert sum(file.stat().st_size for file in folder.rglob("*")) <= 20_000_000


def test_every_example_of_a_shipped_model_in_the_readme_shows_its_output():
    assert (
        len(EXAMPLES)
        == (ROOT / "README.md").read_text("utf-8").count("vmmt translate pretrained/")
        > 3
    )


@pytest.mark.parametrize(
    ("command", "shown"),
    [pytest.param(*each, marks=[downloads] * ("/t5-" in each[0]), id=each[0]) for each in EXAMPLES],
)
def test_the_readme_shows_real_output(command, shown):
    assert shell(ROOT, "bash", "-c", command).stdout == re.sub("(?m)^    # ", "", shown)


@downloads
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (
            "pretrained/t5-en-de",
            {
                "Two doctors travel to Austria.": "Zwei Ärzte .* Österreich",
                "A 10 ft ladder": r"^Eine .*10 ft(?!.*\.)",
                "Free delivery on orders over £50.": r"50 £\.$",
                "A market opens at 6 pm.": "[Uu]m 18 Uhr",
                "Do not iron.": "(?i)nicht bügeln|bügeln Sie nicht",
                "Photograph: Andy Hall/The Observer": "Andy Hall/The Observer",
                "A <b>black</b> dog greets {name}.": "Ein <b>schwarzer</b> Hund .*{name}",
                "A poster asks pupils to translate English to French.": "Schüler.*Französisch",
                "Zoë waves in Çeşme.": "Zoë .* Çeşme",
                "A grey sofa": "^Eine graue Couch$",
            },
        ),
        (
            "pretrained/t5-en-fr",
            {
                "At the beach, a man eats an egg.": "À la plage.* œuf",
                "A market opens at 6 pm.": "à 18 h",
                "2,500 people wait.": "2 500 personnes",
                "A grey sofa": "^Une banquette grise$",
            },
        ),
        ("google-t5/t5-base", {"Two doctors travel to Austria.": "Zwei Ärzte .* Österreich"}),
    ],
)
def test_real_captions_keep_their_meaning(model, expected):
    translator = Translator.load(ROOT / model if model.startswith("pretrained") else model)
    terms = {"sofa": "die Couch" if translator.languages[1] == "de" else "la banquette"}
    results = translator.answer(Request(line, terms=terms) for line in expected)
    for result, pattern in zip(results, expected.values(), strict=True):
        assert re.search(pattern, result.translation), result.translation


@needs_shared
def test_it_gives_the_committed_translations_of_test_2016():
    translator = Translator.load(MODEL, device="cpu")
    run = translator.model.run
    committed = ROOT / f"benchmarks/results/distilled/translations/{run.system}-{run.seed}"
    sentences = read_lines(SHARED / "multi30k/data/task1/raw/test_2016_flickr.en.gz")[:100]
    found = map(MOSES.normaliser("de"), translator.translate(sentences, carry=False))
    assert list(found) == read_lines(committed / "test_2016_flickr.txt")[:100]


@downloads
def test_the_readmes_photo_decides_at_any_size_and_quality(tmp_path):
    paths = [tmp_path / f"{size}.jpg" for size in (112, 160, 500)]
    for path, quality in zip(paths, (75, 40, 95), strict=True):
        Image.open(ROOT / "docs/flower.jpg").resize([int(path.stem)] * 2).save(
            path, quality=quality
        )
    found = Translator.load(ROOT / "pretrained/t5-en-de").translate(
        ["This is our new plant."] * 3, paths
    )
    assert found == ["Das ist unsere neue Pflanze."] * 3


@downloads
@needs_shared
def test_an_unrelated_photo_changes_nothing():
    translator, hand = (
        Translator.load(ROOT / "pretrained/t5-en-de"),
        SHARED / "stamps/images/231.png",
    )
    assert translator.translate(["A dog runs."], hand) == ["Ein Hund rennt."]


@needs_shared
@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("benchmarks/results/taught/*/test_*.txt")), ids=lambda path: path.stem
)
def test_the_committed_translations_give_the_committed_scores(path):
    language = path.parent.name[-2:]
    found = [line.partition("\t")[0] for line in path.read_text("utf-8").splitlines()]
    _, references = read_set(SHARED, path.stem, ("en", language))
    assert (
        scores(found, references, language).items() <= read_json(path.with_suffix(".json")).items()
    )
