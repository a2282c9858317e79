"""vmmt serve, over real sockets on loopback."""

import asyncio
import base64
import http.client
import io
import json
import signal
import socket
import subprocess
import sys
import tempfile
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from libretranslatepy import LibreTranslateAPI
from PIL import Image
from starlette.exceptions import HTTPException

from pipeline import InputError
from pipeline.cli.serve import by_languages
from pipeline.serving import batching, limits
from pipeline.serving.api import api
from pipeline.serving.server import listen
from pipeline.translating.records import Request

from ..served import Shouter, serving, until

ROOT = Path(__file__).parents[2]
PAIR = {"source": "en", "target": "de"}


def png(size=(8, 8)):
    Image.new("RGB", size, "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def german():
    yield (shouter := Shouter())
    shouter.free.set()


@pytest.fixture
def url(german):
    with serving(api({("en", "de"): german, ("en", "fr"): Shouter(("en", "fr"))})) as url:
        yield url
        german.free.set()


def ask(url, **fields):
    return requests.post(f"{url}/translate", json=PAIR | fields)


def refused(response):
    return response.status_code, response.json()["error"]


def connection(url):
    return http.client.HTTPConnection(url.removeprefix("http://"))


def test_libretranslates_client_works(url):
    client = LibreTranslateAPI(url)
    assert client.translate("Grüße & more", "en", "de") == "GRÜSSE & MORE"
    assert client.translate("A dog.", "auto", "fr") == "A DOG."
    assert client.detect("Zwei Hunde spielen im Schnee.") == [{"language": "de", "confidence": 100}]
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["de", "en", "fr"]},
        {"code": "de", "name": "German", "targets": ["de"]},
        {"code": "fr", "name": "French", "targets": ["fr"]},
    ]


def test_a_list_gives_lists_and_the_target_chooses_the_model(url):
    texts = ["Two dogs are playing in the snow.", ""]
    assert ask(url, q=texts, source="auto", target="fr", alternatives=2).json() == {
        "translatedText": [texts[0].upper(), ""],
        "alternatives": [["fr 1", "fr 2"]] * 2,
        "detectedLanguage": [{"language": "en", "confidence": 100}] * 2,
        "changes": [[], []],
        "notes": [[], []],
    }
    assert ask(url, q="a", format=None).json() == {
        "translatedText": "A",
        "changes": [],
        "notes": [],
    }


def test_forms_may_be_raw_utf8_repeat_q_and_use_the_address(url):
    response = requests.post(f"{url}/translate", "q=süß&q=b&alternatives=1".encode(), params=PAIR)
    assert response.json()["translatedText"] == ["SÜSS", "B"]
    assert response.json()["alternatives"] == [["de 1"]] * 2


@pytest.mark.parametrize("text", ["Hello world!", "Taxi in Paris", "123"])
def test_a_few_words_are_taken_for_a_served_language(url, text):
    assert ask(url, q=text, source="auto").json()["detectedLanguage"]["language"] == "en"


def test_text_in_the_target_language_comes_back_as_it_is(url):
    text = "Zwei Hunde spielen im Schnee."
    assert ask(url, q=text, source="auto").json()["translatedText"] == text


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({"q": ""}, 400, "Invalid request: missing q parameter"),
        ({"target": None}, 400, "Invalid request: missing target parameter"),
        ({"q": ["a", 1]}, 400, "a string, or a list of strings"),
        ({"target": "xx"}, 400, "xx is not supported"),
        ({"q": "Dos perros juegan en la nieve.", "source": "auto"}, 400, "es is not supported"),
        ({"source": "fr"}, 400, "German (de) is not available as a target language from French"),
        ({"format": "pdf"}, 400, "format parameter"),
        ({"alternatives": "many"}, 400, "alternatives parameter"),
        ({"alternatives": 11}, 400, "less than or equal to 10"),
        ({"image": 5}, 400, "image parameter"),
        ({"image": "bm8="}, 400, "The photo: not a readable image (of an unknown kind)"),
        ({"image": base64.b64encode(b"%!PS-Adobe").decode()}, 400, "PostScript is not run"),
        ({"q": ["a", "refuse"]}, 400, "text 2: it is refused"),
        ({"q": "\ud800"}, 400, "Invalid JSON format"),
        ({"q": ["a", "a " * 1001]}, 413, "text 2 is over the limit of 1000 words"),
        ({"q": ["a"] * 501}, 413, "500 texts"),
        ({"q": ["a" * 1000] * 101}, 413, "100000 characters"),
        ({"q": "a\n<!-- b", "format": "html"}, 400, "text 1, line 2: a tag, comment"),
        ({"q": "<p>a" * 2001, "format": "html"}, 413, "2000 passages"),
        ({"q": "crash"}, 500, "Cannot translate text: see the log"),
    ],
)
def test_a_bad_request_is_told_why(url, fields, status, message):
    code, error = refused(ask(url, **{"q": "a"} | fields))
    assert code == status and message in error


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", b"[1]"),
        ("application/json", b"[" * 100_000),
        ("application/x-www-form-urlencoded", b"q=%ff&source=en&target=de"),
        ("multipart/form-data; boundary=x", b"nonsense"),
        ("multipart/form-data", b""),
    ],
    ids=["no object", "deep", "no UTF-8", "no parts", "no boundary"],
)
def test_a_malformed_body_is_a_400(url, kind, body):
    response = requests.post(f"{url}/translate", body, headers={"Content-Type": kind})
    assert refused(response)[0] == 400


def test_a_photo_is_uploaded_or_in_base64_and_is_not_kept(url, german, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    large = png((4096, 8)) + bytes(2**21)  # beyond what the form's parser holds in memory
    encoded = base64.encodebytes(large).decode()
    for response in (
        requests.post(f"{url}/translate", PAIR | {"q": "crane"}, files={"image": large}),
        requests.post(f"{url}/translate", PAIR | {"q": "crane", "image": encoded}),
        ask(url, q="crane", image=f"data:image/png;base64,{encoded}"),
    ):
        (change,) = response.json()["changes"]
        assert (change["word"], change["new"], change["senses"][0]["with_photo"]) == (
            "crane",
            "Kranich",
            0.84,
        )
        assert response.json()["notes"] == ["a <b>note</b>"]
    assert [(p.size, p.getpixel((0, 0))) for p in german.photos] == [((2048, 4), (255, 0, 0))] * 3
    assert not list(tmp_path.iterdir())


def test_html_keeps_its_markup_and_what_cannot_be_translated(url, german, tmp_path):
    (photo := tmp_path / "photo.png").write_bytes(png())
    script = f"<script>// {'Zwei Hunde spielen im Schnee. ' * 9}</script>"
    page = (
        f'<meta charset="latin1">{script}<p>{{}}</p>\n<p>refuse</p><img src="{photo}" alt="{{}}">'
    )
    pages = [page.format("The café is open &amp; full", "a dog"), "<br>"]
    answer = ask(url, q=pages, format="html", source="auto").json()
    assert answer["translatedText"] == [page.format("THE CAFÉ IS OPEN &amp; FULL", "A DOG"), "<br>"]
    assert answer["notes"] == [["line 2: not translated: it is refused"], []]
    assert not german.photos


def test_html_is_translated_with_the_photo(url):
    image = base64.b64encode(png()).decode()
    answer = ask(url, q='<img alt="crane">', format="html", image=image).json()
    assert answer["translatedText"] == '<img alt="Der Kranich.">'
    assert answer["changes"][0]["new"] == "Kranich"


def test_a_model_that_cannot_look_refuses_a_photo(url, german):
    german.sees_photos = False
    assert "takes no image" in refused(ask(url, q="a", image=base64.b64encode(png()).decode()))[1]


def test_no_path_or_address_is_opened(url, german, tmp_path):
    (path := tmp_path / "photo.png").write_bytes(png())
    with socket.create_server(("127.0.0.1", 0)) as bait:
        for image in (str(path), path.as_uri(), f"http://127.0.0.1:{bait.getsockname()[1]}/a.png"):
            assert "an uploaded file, or base64" in refused(ask(url, q="a", image=image))[1]
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()
    assert not german.batches


def test_a_key_guards_all_but_the_languages(german):
    with serving(api({("en", "de"): german}, "sésame")) as url:
        assert LibreTranslateAPI(url, "sésame").translate("a", "en", "de") == "A"
        assert LibreTranslateAPI(url).languages()
        assert refused(ask(url, q="a", api_key="other")) == (403, "Invalid API key")
        assert refused(ask(url, q="a", api_key=["sésame"]))[0] == 403
        assert "get an API key" in refused(ask(url, q="a"))[1]
        with pytest.raises(urllib.error.HTTPError, match="403"):
            LibreTranslateAPI(url, "other").detect("a")
    assert len(german.batches) == 1


@pytest.mark.parametrize(("key", "allowed"), [(None, None), ("key", "*")])
def test_only_a_server_with_a_key_invites_web_pages(german, key, allowed):
    with serving(api({("en", "de"): german}, key)) as url:
        response = requests.get(f"{url}/languages", headers={"Origin": "null"})
    assert response.headers.get("Access-Control-Allow-Origin") == allowed


def test_an_open_address_needs_a_key_and_a_taken_port_is_named(monkeypatch):
    with listen("127.0.0.1", 0) as taken, pytest.raises(InputError, match="already in use"):
        listen(*taken.getsockname())
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: socket.socket())  # unbound
    with pytest.raises(InputError, match="VMMT_API_KEY"):
        listen("0.0.0.0", 0)
    listen("0.0.0.0", 0, has_key=True).close()


def test_a_large_body_is_refused_before_it_is_sent(url):
    (client := connection(url)).putrequest("POST", "/translate")
    client.putheader("Content-Length", limits.MAX_BYTES + 1)
    client.endheaders()
    response = client.getresponse()
    assert response.status == 413 and "20 MB" in json.load(response)["error"]


def test_a_body_of_unknown_length_is_counted(url, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    assert refused(requests.post(f"{url}/translate", iter([b"q=" + b"a" * 600] * 2)))[0] == 413


def test_a_body_that_never_comes_is_given_up(url, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0)
    (client := connection(url)).request("POST", "/translate", headers={"Content-Length": "9"})
    assert client.getresponse().status == 408


@pytest.mark.parametrize("limit", ["MAX_OPEN", "MAX_WAITING"])
def test_a_full_queue_refuses_while_the_model_is_busy(url, german, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    german.free.clear()
    first = ThreadPoolExecutor().submit(ask, url, q="a")
    until(lambda: german.batches)
    second = ask(url, q="b")
    assert refused(second)[0] == 429 and second.headers["Retry-After"]
    german.free.set()
    assert first.result().ok and ask(url, q="c").ok


def together(*jobs):
    """Each is a translator, a text and n."""

    async def answers():
        batcher = batching.Batcher()
        asked = (batcher.answer(each, [Request(text)], n) for each, text, n in jobs)
        return await asyncio.gather(*asked, return_exceptions=True)

    return [r if isinstance(r, Exception) else r[0].translation for r in asyncio.run(answers())]


def batches(shouter):
    return ["".join(request.text for request in batch) for batch in shouter.batches]


def test_requests_that_arrive_together_are_decoded_together(monkeypatch):
    monkeypatch.setattr(batching, "BATCH", 3)
    one, other = Shouter(), Shouter()
    jobs = zip([one, other, one, one, one, one], "abcdef", [1, 1, 2, 1, 1, 1], strict=True)
    assert together(*jobs) == list("ABCDEF")
    assert (batches(one), batches(other)) == (["ade", "c", "f"], ["b"])


def test_a_crash_spoils_no_other_request(german):
    first, crashed, last = together(*((german, text, 1) for text in ("a", "crash", "b")))
    assert (first, last) == ("A", "B") and isinstance(crashed, HTTPException)
    assert batches(german)[0] == "acrashb"


def test_models_for_one_pair_form_an_ensemble():
    def load(paths):
        (shouter := Shouter(("en", paths[0][:2]))).paths = paths
        return shouter

    found = by_languages(["de1", "fr", "de2"], load)
    assert {pair[1]: each.paths for pair, each in found.items()} == {
        "de": ["de1", "de2"],
        "fr": ["fr"],
    }


HELD = """
from pipeline.serving import api, server
from tests.served import Shouter
shouter = Shouter()
shouter.free.wait = lambda: input("decoding\\n")
server.run(api.api({("en", "de"): shouter}), server.listen("127.0.0.1", 0))
"""


def started(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-u", *arguments], **pipes, **options)
    return process, process.stdout.readline().removeprefix("listening on ").strip()


def test_sigterm_finishes_what_was_accepted():
    process, url = started("-c", HELD, cwd=ROOT)

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) != 0

    try:
        accepted = ThreadPoolExecutor().submit(ask, url, q="a")
        assert process.stdout.readline() == "decoding\n"
        process.terminate()
        until(is_closed)
        process.communicate("\n")
        assert accepted.result().json()["translatedText"] == "A"
        assert process.returncode == -signal.SIGTERM
    finally:
        process.kill()


def test_the_command_serves_a_real_model():
    process, url = started(
        "-m", "pipeline", "serve", "pretrained/multi30k-en-de", "--port=0", cwd=ROOT
    )
    try:
        answer = ask(url, q="A cat sleeps. <b>A dog barks.</b>", alternatives=2).json()
        pages = [
            ask(url, q=q, format="html").json() for q in ("<p>A <b>dog</b> barks.</p>", "<br>")
        ]
    finally:
        process.kill()
    assert answer["translatedText"] == "Eine Katze schläft. <b>Ein Hund bellt.</b>"
    assert len(set(answer["alternatives"])) == 2
    assert [each["translatedText"] for each in pages] == ["<p>Ein <b>Hund</b> bellt.</p>", "<br>"]
