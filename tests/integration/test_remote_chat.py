"""The remote engine against a mock, and with it all that the two engines share."""

import base64
import csv
import io
import json
import pickle
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import urllib3
from PIL import Image
from typer.testing import CliRunner

from pipeline.cli import app
from pipeline.engines.chat import CUT_OFF, EMPTY
from pipeline.serving.api import api
from pipeline.support.errors import InputError
from pipeline.translating.records import Request
from pipeline.translator import Translator

from ..chats import HANG, HANG_UP, completion, mocked, noise, sentence_of, text_of, write_chat_model
from ..helpers import contents
from ..served import serving

pytestmark = pytest.mark.usefixtures("answers")
KEY = "sk-0123456789abcdef"
SOURCE, TARGET = "A dog runs.", "Ein Hund rennt."


@pytest.fixture
def mock():
    with mocked() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    """The seconds before each retry, which are not waited."""

    seconds = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=seconds.append))
    return seconds


def load(mock, **settings):
    return Translator.load("some/model:4b", endpoint=mock.url, **settings)


def result(mock, text, *replies, **request):
    mock.queue += replies
    return load(mock, parallel=1).answer([Request(text, **request)])[0]


def run(*arguments, stdin=""):
    done = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_request_has_the_prompt_and_the_pixels_alone(mock, tmp_path, ending):
    (exif := Image.Exif())[0x010F] = "a secret camera"
    noise(1, (400, 200)).save(photo := tmp_path / "secret.jpg", exif=exif, comment="a secret")
    settings = {"prompt": "{source}>{target} {x} {text}", "photo_size": 100, "max_tokens": 9}
    address, mock.queue = mock.url.removesuffix("/v1") + ending, ["Sim."]
    translator = Translator.load("./m", languages=("en", "pt-BR"), endpoint=address, **settings)
    assert translator.translate(["Yes {target}."], photo, carry=False) == ["Sim."]
    ((path,), (body,)) = mock.paths, mock.bodies
    image, text = body.pop("messages")[0]["content"]
    assert (path, body) == (
        "/v1/chat/completions",
        {"model": "./m", "temperature": 0, "max_tokens": 9},
    )
    assert text["text"] == "English>Portuguese (Brazil) {x} Yes {target}."
    data = base64.b64decode(image["image_url"]["url"].removeprefix("data:image/jpeg;base64,"))
    assert Image.open(io.BytesIO(data)).size == (100, 50) and b"secret" not in data
    assert "Authorization" not in mock.headers[0]


@pytest.mark.parametrize(
    "answer",
    [
        f"Here is the German translation:\n\n{TARGET}",
        f"Sure! Here's the translation: {TARGET}",
        f"Sure, I can help.\n\n**{TARGET}**\n\n* *Hund* means dog.",
        f"German: {TARGET}",
        f"**Translation:** „{TARGET}“",
        f'The German translation of "{SOURCE}" is "{TARGET}"',
        f"```text\n{TARGET}\n```",
        f"<think>A dog?\nYes.</think>\n\n{TARGET}\nNote: it may also be a sausage.",
        f"<p>{TARGET}<script></script></p><|im_end|>",
    ],
)
def test_the_chat_around_a_translation_is_dropped(mock, answer):
    found = result(mock, SOURCE, answer)
    assert (found.translation, found.notes) == (TARGET, ())


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("German: a hard language.", "German: eine schwere Sprache."),
        ("Here is the list:", "Herein kommt die Liste:"),
        ('"A dog runs."', "„Ein Hund rennt.“"),
        ("Okay, a dog runs.", "Okay, ein Hund rennt."),
        ("A dog* [runs] <3 a_b", "Ein Hund* [rennt] <3 a_b"),
        ("Come in, it is warm.", "Herein: es ist warm."),
    ],
)
def test_what_only_looks_like_chat_is_kept(mock, text, answer):
    mock.queue.append(answer)
    assert load(mock).translate([text], carry=False) == [answer]


@pytest.mark.parametrize(
    ("answer", "translation", "note"),
    [
        (completion(""), SOURCE, EMPTY),
        (completion(None, "content_filter"), SOURCE, EMPTY),
        (completion("Here is the translation:"), SOURCE, EMPTY),
        (completion("Ein Hund", "length"), "Ein Hund", CUT_OFF),
        (completion("<think>Well, a dog", "length"), SOURCE, f"not translated: {CUT_OFF}"),
        (completion(f"{TARGET}\n\nThis mea", "length"), TARGET, None),
    ],
)
def test_an_empty_or_cut_off_answer_is_marked(mock, answer, translation, note):
    mock.answer = lambda body: answer
    found = result(mock, SOURCE)
    assert (found.translation, found.notes[:1]) == (translation, (note,) if note else ())


def test_items_tags_and_terms_travel(mock):
    text = 'A <a href="/x">grey</a> sofa, 2.5 m long, at https://example.org/a_b.'
    reply = "Eine <t1>graue</t1> Couch, 2,5 m lang, auf {2}."
    found = result(mock, text, reply.replace("2,5 m", "2,5\xa0m"), terms={"sofa": "Couch"})
    assert sentence_of(mock.bodies[0]) == "A <t1>grey</t1> sofa, 2,5 m long, at {2}."
    assert 'Translate "sofa" as "Couch"' in text_of(mock.bodies[0]) and len(mock.bodies) == 1
    expected = 'Eine <a href="/x">graue</a> Couch, 2,5 m lang, auf https://example.org/a_b.'
    assert (" ".join(found.translation.split()), found.notes) == (expected, ())


def test_a_changed_measure_is_asked_for_again_behind_a_placeholder(mock):
    found = result(mock, "It is 10 ft long.", "Es ist 3 Meter lang.", "Es ist {1} lang {7}.")
    assert sentence_of(mock.bodies[1]) == "It is {1} long."
    assert (
        found.translation.split()[:5] == ["Es", "ist", "10", "ft", "lang"]
        and "7" not in found.translation
    )


@pytest.mark.parametrize(("ending", "lost"), [("<b>{}</b>", "<b> </b>"), ("{} @tom", "@tom")])
def test_lost_marks_are_put_back_and_noted(mock, ending, lost):
    found = result(mock, "The dog sees the " + ending.format("cat"), "Der Hund sieht die Katze")
    assert found.translation == "Der Hund sieht die " + ending.format("Katze")
    assert found.notes == (f"check the place of {lost}",)


def test_the_checks_ask_again(mock):
    found = result(mock, "The dog does not run.", "Der Hund rennt.", "Der Hund rennt nicht.")
    assert found.translation == "Der Hund rennt nicht." and "nicht" in text_of(mock.bodies[1])


@pytest.mark.parametrize("carry", [False, True])
@pytest.mark.parametrize(
    "token",
    ["<|im_end|>", "<start_of_turn>", "<image>", "[/INST]", "</s>", "{1}", "<t1>", "\U000f0000"],
)
def test_a_templates_token_never_reaches_the_server(mock, token, carry):
    mock.answer = sentence_of
    text = f"Ein {token} Hund {token} rennt."
    (found,) = load(mock).answer([Request(text)], carry=carry)
    assert found.translation == text
    assert token in ("{1}", "<t1>") or not any(token in text_of(body) for body in mock.bodies)


def test_nor_does_one_in_a_term(mock):
    found = result(mock, "A sofa.", terms={"sofa": "Couch<|im_end|>"})
    assert "Couch<|im_end|>" in found.translation
    assert not any("<|im_end|>" in text_of(body) for body in mock.bodies)


def test_passing_failures_are_waited_out(mock, waits):
    mock.queue += [
        (429, {"Retry-After": 7}, ""),
        (503, {}, ""),
        HANG_UP,
        HANG,
        (429, {"Retry-After": 9999}, ""),
        TARGET,
    ]
    assert load(mock, timeout=2).translate([SOURCE]) == [TARGET]
    assert waits == [7, 2, 4, 8, 300]


@pytest.mark.parametrize(
    ("answer", "asked", "message"),
    [
        ((500, {}, {"error": "out of memory"}), 2, "answers 500: .*out of memory"),
        ((429, {}, ""), 2, "answers 429$"),
        ((404, {}, "no such model\x1b[2J"), 1, r"answers 404: no such model\[2J"),
        ((401, {}, f"bad key {KEY}"), 1, r"VMMT_ENDPOINT_KEY\): bad key \[the key\]$"),
        ((200, {}, "<html>"), 1, "no chat completion: <html>"),
        ((200, {}, {"choices": []}), 1, "no chat completion"),
        (HANG, None, r"no answer in 0\.05 s"),
        (HANG_UP, 2, "cannot be reached"),
    ],
)
def test_a_lasting_failure_stops_the_run(mock, waits, monkeypatch, answers, answer, asked, message):
    monkeypatch.setenv("VMMT_ENDPOINT_KEY", KEY)
    mock.answer = lambda body: answer
    with pytest.raises(InputError, match=message):
        load(mock, retries=1, timeout=0.05 if answer is HANG else 60).translate([SOURCE])
    assert asked in (None, len(mock.bodies)) and not answers.exists()


def test_nothing_goes_to_another_address(mock, monkeypatch):
    with mocked() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        mock.queue.append((307, {"Location": f"{other.url}/chat/completions"}, ""))
        with pytest.raises(InputError, match="redirects, and is not followed"):
            load(mock).translate([SOURCE])
        assert not other.bodies and "Authorization" not in mock.headers[0]


def test_the_key_goes_to_the_server_and_nowhere_else(mock, monkeypatch, answers):
    monkeypatch.setenv("MINE", f"{KEY}\n")
    mock.answer = lambda body: f"Ihr Schlüssel ist {KEY}."
    translator = load(mock, key_variable="MINE")
    seen = (
        translator.translate([SOURCE]),
        translator.record,
        contents(answers),
        pickle.dumps(translator),
    )
    assert mock.headers[0]["Authorization"] == f"Bearer {KEY}" and seen[2] and KEY not in repr(seen)
    monkeypatch.setenv("MINE", f"{KEY}\nX: y")
    address = (
        mock.url.replace("//", f"//me:{KEY}@"),
        f"{mock.url}?key={KEY}",
        mock.url.replace("http", "ftp"),
    )
    for settings in [
        {"endpoint": mock.url, "key_variable": "MINE"},
        *({"endpoint": a} for a in address),
    ]:
        with pytest.raises(InputError) as error:
            Translator.load("model", **settings)
        assert KEY not in str(error.value)


def test_nothing_is_paid_for_twice(mock, answers):
    def asked(lines, photos=None, **settings):
        before = len(mock.bodies)
        found = load(mock, **settings).translate(lines, photos, carry=False)
        assert found == [line.upper() for line in lines]
        return len(mock.bodies) - before

    mock.queue += ["A", "B", (400, {}, "")]
    with pytest.raises(InputError):
        asked(["a", "b", "c"], parallel=1)
    assert asked(["a", "b", "", "c", "d", "d", "d"]) == 2
    assert asked(["a"] * 3, [noise(1), noise(2), None]) == 2
    assert asked(["a"], noise(1), timeout=5) == 0
    assert asked(["a"], revision="2") == asked(["a"], cache=False) == 1
    for path in answers.rglob("*.json"):
        path.write_text('["A')
    assert (asked(["a"]), asked(["a"])) == (1, 0)
    mock.queue.append("")
    assert load(mock).translate(["e"], carry=False) == ["e"] and asked(["e"]) == 1


def test_tables_documents_and_contrasts(mock, tmp_path):
    def answer(body):
        seen = not isinstance(body["messages"][0]["content"], str)
        return completion("Ein", "length") if "cat" in text_of(body) else f"Der Kran{'ich' * seen}."

    mock.answer, model = answer, ("model", "--endpoint", mock.url, "--chat", "retries=0")
    for seed in (1, 2):
        noise(seed).save(tmp_path / f"{seed}.png")
    done = run("translate", *model, "--images", tmp_path / "1.png", stdin="The crane.\n")
    assert done.stdout == "Der Kranich.\n"
    (table := tmp_path / "in.csv").write_text(
        "text,photo\nThe crane.,1.png\nThe crane.,\nA cat.,\n"
    )
    columns = "--column", "text", "--image-column", "photo"
    run("translate", *model, "--input", table, *columns, "--output", tmp_path / "out.csv")
    rows = [row[2:] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert rows[1:] == [["Der Kranich.", ""], ["Der Kran.", ""], ["Ein", CUT_OFF]]
    (page := tmp_path / "in.html").write_text('<img src="2.png" alt="The crane.">')
    assert 'alt="Der Kranich."' in run("translate", *model, "--input", page).stdout
    files = {"src.en": "The crane.\n" * 2, "img.order": "1.png\n2.png\n"}
    files |= {
        "correct.de": "Der Kran.\nDer Kranich.\n",
        "incorrect.de": "Der Kranich.\nDer Kran.\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    figures = json.loads(run("contrast", model[0], tmp_path, *model[1:]).stdout)
    assert figures["generated_accuracy"] == 50 and "accuracy" not in figures
    with pytest.raises(InputError, match="cannot score"):
        load(mock).score([SOURCE], [TARGET])
    with pytest.raises(InputError, match="did you mean timeout"):
        run("translate", *model, "--chat", "timeot=3", stdin=SOURCE)


def test_the_server_passes_text_photo_and_failure_on(mock):
    mock.queue += [TARGET, (404, {}, "no such model")]
    noise(1).save(file := io.BytesIO(), "PNG")
    asked = {"q": SOURCE, "source": "en", "target": "de"}
    with serving(api({("en", "de"): load(mock)})) as url:
        fields = asked | {"image": base64.b64encode(file.getvalue()).decode()}
        found = urllib3.request("POST", f"{url}/translate", json=fields).json()
        failed = urllib3.request("POST", f"{url}/translate", json=asked)
    assert found["translatedText"] == TARGET and len(mock.bodies[0]["messages"][0]["content"]) == 2
    assert failed.status == 500 and "no such model" in failed.json()["error"]


@pytest.mark.skipif(
    not all(map(find_spec, ("openai", "accelerate"))), reason="needs transformers[serving]"
)
def test_transformers_serve_writes_what_the_local_engine_does(tmp_path):
    folder = str(write_chat_model(tmp_path / "model", "qwen"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", folder]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    generation = tmp_path / "model" / "generation_config.json"  # a server keeps the model's own
    generation.write_text(
        json.dumps(json.loads(generation.read_text()) | {"repetition_penalty": 1.0})
    )
    with (
        (log := tmp_path / "log").open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file) as server,
    ):
        try:
            while "Uvicorn running" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            remote = Translator.load(folder, endpoint=f"http://127.0.0.1:{port}", max_tokens=8)
            requests = [Request(SOURCE, Image.new("RGB", (64, 48), c)) for c in ("white", "black")]
            found = remote.answer([*requests, Request(SOURCE)], carry=False)
        finally:
            server.terminate()
    expected = Translator.load(folder, "cpu", max_tokens=8).answer(
        [*requests, Request(SOURCE)], carry=False
    )
    assert [(r.translation, r.notes) for r in found] == [(r.translation, r.notes) for r in expected]
    assert len({each.translation for each in found}) > 1
