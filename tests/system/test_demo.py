"""vmmt demo, in a browser."""

import io
import os
import subprocess
import sys

import numpy as np
import pillow_heif
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

from pipeline.serving.demo import demo

from ..helpers import ROOT
from ..integration.test_looking import siglip  # noqa: F401
from ..served import Shouter, serving
from .test_report_browser import chromium, pytestmark  # noqa: F401

expect.set_options(timeout=120_000)
RED = Image.new("RGB", (400, 400), "red")


def saved(image, kind="PNG"):
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.fixture(scope="module")
def shouter():
    return Shouter()


@pytest.fixture(scope="module")
def address(shouter):
    with serving(demo(shouter)) as url:
        yield url


@pytest.fixture(scope="module")
def phone(chromium):  # noqa: F811
    return chromium.new_page(viewport={"width": 360, "height": 560})


@pytest.fixture
def page(phone, address, shouter):
    shouter.batches.clear()
    phone.goto(address)
    yield phone
    shouter.free.set()


def choose(page, data, name="photo.png"):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.get_by_label("Photo", exact=True).set_input_files(file)


def press(page, button):
    page.get_by_role("button", name=button).click()


def submit(page, text):
    page.get_by_label("Sentence").fill(text)
    press(page, "Translate")


def with_photo(page):
    return page.get_by_label("With the photo")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"some notes", "not a readable image (of an unknown kind)"),
        (b"", "the file is empty"),
        (saved(RED, "JPEG")[:1500], "truncated"),
        (bytes(21 * 10**6), "over the limit of 20 MB"),
    ],
    ids=["text", "empty", "half", "large"],
)
def test_a_bad_photo_gets_its_reason_which_clear_removes(page, tmp_path, data, reason):
    (path := tmp_path / "notes.jpg").write_bytes(data)
    page.get_by_label("Photo", exact=True).set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text(reason)
    submit(page, "A dog.")
    expect(page.get_by_role("alert")).to_contain_text(reason)
    press(page, "Clear")
    expect(page.get_by_role("alert")).to_have_count(0)


def heic(pixels):
    pillow_heif.from_pillow(Image.fromarray(pixels * 255).convert("RGB")).save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "encode",
    [
        heic,
        lambda lit: saved(Image.fromarray(np.dstack([lit * 0] * 3 + [255 - lit * 255]))),
        lambda lit: saved(Image.fromarray(lit.astype(np.uint16) * 60_000 + 1000)),
    ],
    ids=["HEIC", "transparent", "16 bits"],
)
def test_an_unusual_photo_is_shown_and_reaches_the_model(page, shouter, encode):
    choose(page, encode(np.repeat(np.array([[0] * 32 + [1] * 32], np.uint8), 64, 0)))
    expect(page.get_by_role("img")).to_have_js_property("naturalWidth", 64)
    submit(page, "A dog.")
    expect(with_photo(page)).to_have_text("A DOG.")
    dark, light = np.asarray(shouter.photos[-1].convert("L"))[0, [0, -1]]
    assert dark < 30 and light > 220


@pytest.mark.parametrize(
    ("text", "message"), [(" ", "Type a sentence"), ("A dog.\n" * 501, "1000 words")], ids=len
)
def test_an_empty_or_long_text_gets_advice(page, text, message):
    submit(page, text)
    expect(page.get_by_role("alert")).to_contain_text(message)


def test_senses_are_bars_and_all_text_stays_text(page):
    choose(page, saved(RED))
    submit(page, "The <u>crane</u>.")
    expect(page.get_by_label("Without the photo")).to_have_text("THE <U>CRANE</U>.")
    expect(page.get_by_role("row")).to_have_text(
        [
            "Sense Without the photo With it",
            "Kranich a <i>bird 10% 84%",
            "Kran lifts things 90% 16%",
        ]
    )
    bar = page.get_by_role("meter", name="Kranich, by the photo too")
    expect(bar).to_have_js_property("value", 0.84)
    expect(page.get_by_text("The photo decides.")).to_be_visible()
    expect(page.get_by_text("a <b>note</b>")).to_be_visible()


def test_a_photo_that_changes_nothing_is_explained(page):
    choose(page, saved(RED))
    submit(page, "A dog.")
    expect(page.get_by_text("no word of this text was in doubt")).to_be_visible()


def test_another_photo_or_sentence_removes_the_answer(page):
    for change in (
        lambda: choose(page, saved(RED)),
        lambda: page.get_by_label("Sentence").fill(""),
    ):
        submit(page, "A dog.")
        expect(page.locator("output").first).to_have_text("A DOG.")
        change()
        expect(page.locator("output")).to_have_count(0)


def held(page, shouter, text):
    shouter.free.clear()
    with page.expect_request("**/answer"):
        submit(page, text)


def test_a_second_submit_during_a_run_is_answered(page, shouter):
    held(page, shouter, "first")
    held(page, shouter, "second")
    shouter.free.set()
    expect(page.get_by_label("Translation")).to_have_text("SECOND")


def test_clear_calls_off_a_run(page, shouter):
    held(page, shouter, "first")
    with page.expect_event("requestfailed"):
        press(page, "Clear")
    expect(page.locator("#outcome")).to_have_text("")
    expect(page.get_by_label("Sentence")).to_have_value("")


def test_the_first_photo_tells_of_the_download(page, shouter):
    choose(page, saved(RED))
    held(page, shouter, "first")
    expect(page.locator("#status")).to_contain_text("downloaded")
    shouter.free.set()
    expect(with_photo(page)).to_have_text("FIRST")
    held(page, shouter, "second")
    expect(page.locator("#status")).to_have_text("Translating…")
    shouter.free.set()
    expect(with_photo(page)).to_have_text("SECOND")


def test_on_a_phone_an_example_brings_the_photos_answer_into_view(page, shouter):
    expect(page.get_by_text("Type a caption in English")).to_be_in_viewport()
    press(page, "with a photo")
    expect(page.get_by_role("img")).to_be_visible()
    expect(with_photo(page)).to_have_text("THIS IS OUR NEW PLANT.")
    expect(with_photo(page)).to_be_in_viewport(ratio=1)
    assert shouter.photos[-1].size == Image.open(ROOT / "docs/flower.jpg").size
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_command_looks_at_a_photo_and_sigterm_leaves_no_upload(phone, siglip, tmp_path):  # noqa: F811
    options = "--port=0", f"--encoder={siglip}", "--dictionary=none"
    command = sys.executable, "-m", "pipeline", "demo", "pretrained/multi30k-en-de", *options
    environment, asked = os.environ | {"TMPDIR": str(tmp_path)}, []
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().split()[-1].decode()
            phone.on("request", lambda request: asked.append(request.url))
            phone.goto(address)
            choose(phone, saved(RED))
            submit(phone, "A cat sleeps. <b>A dog barks.</b>")
            expect(with_photo(phone)).to_have_text("Eine Katze schläft. <b>Ein Hund bellt.</b>")
            for path in ("README.md", "static/%2e%2e%2findex.html"):
                assert requests.get(f"{address}/{path}").status_code == 404
        finally:
            server.terminate()
    assert all(url.removeprefix("blob:").startswith(address) for url in asked)
    assert not list(filter(os.path.isfile, tmp_path.rglob("*")))
