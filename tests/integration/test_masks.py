"""Hiding source words."""

import pytest

from pipeline.models.stored import TrainedModel
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines
from pipeline.text.masks import ENGLISH, Mask, load_mask

from ..helpers import SHARED, TINY, make_workspace, needs_shared, run_stages

POSITIONS = SHARED / "probes/fairseq_mmt/data/masking/data"


def named(name):
    return load_mask(name, SHARED / "probes", SHARED / "multi30k")


@needs_shared
@pytest.mark.parametrize(
    ("name", "kinds"),
    [("colours", ["color"]), ("people", ["people"]), ("nouns", ["noun", "nouns"])],
)
def test_the_masks_hide_the_published_positions(name, kinds):
    tokenised = SHARED / "multi30k/data/task1/tok"
    lines = [
        line for split in ENGLISH for line in read_lines(tokenised / f"{split}.lc.norm.tok.en")
    ]
    files, mask = (
        [read_lines(POSITIONS / f"multi30k.{kind}.position") for kind in kinds],
        named(name),
    )
    wrong = sum(
        {i for i, word in enumerate(mask(line).split()) if word in mask.tokens}
        != {int(place) for part in places for place in part.split()} - {-1}
        for line, *places in zip(lines, *files, strict=True)
    )
    assert wrong == 0


@needs_shared
def test_a_new_sentence_loses_its_first_four_nouns():
    line = "the dogs , a cat , a man , a hat and a ball are red"
    assert named("nouns")(line) == "the <nouns> , a <noun> , a <noun> , a <noun> and a ball are red"


def test_a_token_is_never_split_and_the_hidden_words_can_be_told():
    mask = named("colours")
    assert (
        mask.pieces("a Red, red-haired blue", " ".join)
        == "a <colour> ,   r e d - h a i r e d <colour>"
    )
    assert mask.hidden("a Red, red-haired blue") == ["Red", "blue"]
    assert Mask().pieces("a <noun>", str.upper) == "A <NOUN>"


def test_a_users_own_list(tmp_path):
    (words := tmp_path / "words.txt").write_bytes("\ufeffDog\r\n\r\ncafé\r\n".encode())
    assert named(str(words))("a dog in a café") == "a <word> in a <word>"
    words.write_text("dog\nfire truck\n")
    with pytest.raises(InputError, match=r"words\.txt, line 2: put one word"):
        named(str(words))


@pytest.mark.parametrize("tokenizer", ["moses", "sentencepiece"])
def test_a_masked_run_hides_the_words_everywhere_and_shows_where_they_looked(
    tmp_path, monkeypatch, tokenizer
):
    from pipeline.training import job

    recipe = *TINY, "systems=[attention]", "features.grid=2", f"corpus.tokenizer={tokenizer}"
    recipe += "backtranslate.warm_start=true", "pretrain.photographed=true", "corpus.mask=colours"
    folder, seen, build = make_workspace(tmp_path / "x", *recipe), [], job.Dataset.build

    def spy(run, vocabulary, splits, val, *rest):
        seen.append(
            {word for split in (*splits, val) for line in split.source for word in line.split()}
        )
        return build(run, vocabulary, splits, val, *rest)

    monkeypatch.setattr(job.Dataset, "build", spy)
    run_stages(folder)
    red = "red" if tokenizer == "moses" else "\u2581red"
    assert [("<colour>" in words, red in words) for words in seen] == [
        (False, True),
        (True, False),
        (True, False),
    ]
    assert TrainedModel.load(folder / "runs/models/attention-1").vocabulary.tokens[-1] == "<colour>"
    output = folder / "runs/translations/attention-1"
    assert "<colour>" in (output / "test.source.txt").read_text()
    word = read_json(output / "looks.json")[0]["words"][0]
    assert word["word"] in ("red", "blue", "yellow", "black", "purple")
    assert 0 < sum(map(sum, word["weights"])) < 1
