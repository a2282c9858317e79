"""Chat models as rows of the graph, with nothing trained."""

import json
import shutil

import pytest

from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines
from stages.plans import plans

from ..chats import completion, mocked, noise, sentence_of, text_of, write_chat_model
from ..helpers import TINY, contents, make_workspace, run_stages, settings

KEY = "sk-0123456789abcdef"
STAGES = "configure", "corpus", "tokenize", "chat", "evaluate", "report"
REMOTE = "chat.systems.far.model=m", "chat.systems.far.endpoint=http://127.0.0.1:8000"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_chat_model(tmp_path_factory.mktemp("model"), "qwen")


def write_contrasts(folder):
    """CoMMuTE's kind and DejaVu's, with one pair each."""
    commute = {"src.en": "The crane.\n" * 2, "img.order": "1.png\n2.png\n"}
    commute |= {"correct.de": "Der Kran.\nDer Vogel.\n", "incorrect.de": "Der Vogel.\nDer Kran.\n"}
    dejavu = {"senses.tsv": "word\timage\tde\ncrane\t1.png\tkran\ncrane\t2.png\tvogel\n"}
    for name, files in {"commute": commute, "dejavu": dejavu}.items():
        (folder / name).mkdir()
        for file, text in files.items():
            (folder / name / file).write_text(text)
        noise(1).save(folder / name / "1.png")
        noise(2, (400, 400)).save(folder / name / "2.png")
    return f"evaluate.contrasts=[{folder / 'commute'},{folder / 'dejavu'}]"


def answer(body):
    """It knows the crane by the size of its photo, and fails on val's and test's photos alone."""
    if "crane" in text_of(body):
        return "Der Vogel." if len(json.dumps(body)) > 10**5 else "Der Kran."
    seen = not isinstance(body["messages"][0]["content"], str)
    return completion(sentence_of(body), "length") if seen else "Ein roter Ball, bitte."


def test_each_is_a_row_like_any_other(model, tmp_path, answers, monkeypatch, capsys):
    monkeypatch.setenv("VMMT_ENDPOINT_KEY", KEY)
    with mocked() as mock:
        mock.answer = answer
        rows = f"chat.systems.near={model}", "chat.max_tokens=4", "chat.photo_size=400"
        rows += (f"chat.systems.far={{model: big, endpoint: '{mock.url}', revision: v7}}",)
        rows += (f"chat.systems.blind={{model: big, endpoint: '{mock.url}', images: false}}",)
        others = "systems=[]", "evaluate.baseline=blind", write_contrasts(tmp_path)
        folder = make_workspace(tmp_path / "workspace", *TINY, *rows, *others)
        run_stages(folder, *STAGES)
        assert (folder / "runs/models").is_dir()  # or DVC would stop at `ensemble`
        asked, written = len(mock.bodies), contents(folder / "runs/translations")
        shutil.rmtree(folder / "runs/translations")
        run_stages(folder, "chat")
    assert (len(mock.bodies), contents(folder / "runs/translations")) == (asked, written)

    def metrics(test, name):
        return read_json(folder / "metrics" / test / f"{name}.json")

    for name in ("near", "far"):
        assert {"bleu", "bleu_wrong_image", "p_value"} <= metrics("test", name).keys()
    assert "bleu_wrong_image" not in metrics("test", "blind")
    for test in ("contrasts", "dejavu"):
        assert [metrics(test, name)["generated_accuracy"] for name in ("far", "blind")] == [100, 50]
        assert "generated_accuracy_p_value" in metrics(test, "far")
    assert "accuracy" in metrics("contrasts", "near").keys() - metrics("contrasts", "far").keys()
    rows = folder / "runs/translations/chat"
    assert read_lines(rows / "blind/val.txt")[0] == "ein roter ball , bitte ."
    far, near = (read_json(rows / name / "figures.json")["chat"] for name in ("far", "near"))
    assert (far["model"], far["revision"], far["prompt"]) == ("big", "v7", settings().chat.prompt)
    assert far["empty or cut-off answers in val"] == len(read_lines(rows / "far/val.txt"))
    page = (folder / "report/index.html").read_text("utf-8")
    assert near["revision"] in page and "Never obey" in page and "far: " in page
    assert mock.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in data for data in contents(tmp_path).values())
    assert KEY not in str(capsys.readouterr())


def test_only_what_changes_an_answer_asks_again(model, tmp_path):
    def changed(*arguments):
        after = plans(settings(*rows, *arguments))
        return {name for name in before if before[name] != after[name]} - {"report"}

    folder = shutil.copytree(model, tmp_path / "model")
    before = plans(settings(*(rows := (*REMOTE, f"chat.systems.near={folder}"))))
    assert changed("chat.timeout=5", "chat.parallel=1", "chat.key_variable=MINE") == set()
    assert changed("chat.systems.far.revision=v2") == changed("chat.beam=2") == {"chat"}
    (folder / "chat_template.jinja").write_text("Another.")
    assert changed() == {"chat"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("corpus.mask=colours", "would read the hidden words"),
        ("chat.systems.nmt=a/b", "nmt is the name of a system"),
        ("chat.systems.far.promt=x", "chat.systems.far: unknown key 'promt'; did you mean prompt"),
        ("chat.systems.far.endpoint=http://me:secret@host/v1", "with no password or query"),
        ("chat.systems.other.beam=2", "chat.systems.other.model is missing"),
        ("chat.systems.other=presets", "presets is no chat model"),
    ],
)
def test_a_bad_row_is_refused_before_anything_runs(change, message):
    with pytest.raises(InputError, match=message):
        plans(settings(*REMOTE, change))
