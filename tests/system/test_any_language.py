"""From a table in a script without spaces to a report, and the model folders that result."""

import io
import json
import shutil
from itertools import product

import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image
from sentencepiece import SentencePieceProcessor

from pipeline.models.stored import TrainedModel
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines, write_lines
from pipeline.text.tokenizers import SENTENCEPIECE

from ..helpers import TINY, make_workspace, run_stages

COLOURS = {"red": "赤い", "blue": "青い", "black": "黒い", "white": "白い", "yellow": "黄色い"}
ANIMALS = {"dog": "犬", "cat": "猫", "horse": "馬", "bird": "鳥", "panda": "パンダ", "cow": "牛"}
ACTIONS = {"runs": "走る", "sleeps": "寝ている", "eats": "食べている", "jumps": "跳ぶ"}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("japanese"), []
    for colour, animal, action in product(COLOURS, ANIMALS, ACTIONS):
        Image.new("RGB", (8, 8 + len(rows)), colour).save(photo := io.BytesIO(), "PNG")
        sentences = {
            "en": f"A {colour} {animal} {action}.",
            "ja": f"{COLOURS[colour]}{ANIMALS[animal]}が{ACTIONS[action]}。",
        }
        split = {3: "val", 8: "test"}.get(len(rows) % 11, "train")
        rows.append({"translation": sentences, "image": photo.getvalue(), "split": split})
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "pairs.parquet")
    write_lines(folder / "mono.txt", ["赤い狐が走る。", "犬が寝ている。"])
    arguments = [
        *("table", *TINY, "corpus.target=ja", "systems=[vmmt_c]", "describe.variants=[mlm]"),
        *("corpus.path=../pairs.parquet", "corpus.mono=../mono.txt", "bpe.merges=40"),
        *("model.width=32", "model.dropout=0", "training.batch_size=128", "finetune.epochs=25"),
        *("finetune.warmup=10", "finetune.lr=0.01", "finetune.validate_every=25"),
    ]
    run_stages(make_workspace(folder / "workspace", *arguments))
    return folder / "workspace"


def test_japanese_is_learnt_written_without_spaces_and_scored(workspace):
    references = read_lines(workspace / "data/corpus/tests/test.ja")
    outputs = read_lines(workspace / "runs/translations/vmmt_c-1/test.txt")
    assert sum(map(str.__eq__, outputs, references)) >= 0.8 * len(references)
    assert read_json(workspace / "metrics/test/vmmt_c.json")["bleu"] > 70


def test_a_character_that_only_the_monolingual_text_has_survives(workspace):
    pieces = read_lines(workspace / "data/synthetic/mono.ja")[0]
    assert SENTENCEPIECE.join(pieces) == "赤い狐が走る。"


def test_a_description_model_reads_characters(workspace):
    model = TrainedModel.load(workspace / "runs/models/mlm-1")
    (ids,) = model.encode_targets(["赤い犬"])
    assert model.vocabulary.decode(ids) == "▁赤 い 犬"


def test_sentencepiece_itself_opens_the_models_file(workspace):
    folder, line = workspace / "runs/models/vmmt_c-1", "A red dog runs."
    theirs = SentencePieceProcessor(str(folder / "sentencepiece.model")).encode(line, out_type=str)
    assert TrainedModel.load(folder).segmenters[0](line) == " ".join(theirs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"system": "mine", "its_own": 1}, "holds the system mine, which this vmmt lacks"),
        ({"system": "nmt"}, "the weights of nmt do not fit that system's present code"),
    ],
)
def test_a_model_of_other_code_is_not_called_damaged(workspace, tmp_path, change, message):
    folder = shutil.copytree(workspace / "runs/models/vmmt_c-1", tmp_path / "model")
    manifest = read_json(folder / "model.json")
    manifest["run"] |= change
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        TrainedModel.load(folder)
