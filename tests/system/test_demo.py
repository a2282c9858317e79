"""vmmt demo, in a browser."""

import socket
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from PIL import Image
from playwright.sync_api import expect

from ..helpers import ROOT
from ..integration.test_looking import siglip  # noqa: F401
from .test_report_browser import chromium, pytestmark  # noqa: F401


@pytest.fixture
def address(siglip):  # noqa: F811
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--port={port}", f"--encoder={siglip}", "--dictionary=none"
    command = sys.executable, "-u", "-m", "pipeline", "demo", "pretrained/multi30k-en-de", *options
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any(f"http://127.0.0.1:{port}" in line for line in server.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def test_the_page_translates_with_a_photo_and_serves_no_other_file(address, chromium, tmp_path):  # noqa: F811
    Image.new("RGB", (40, 40), "red").save(photo := tmp_path / "photo.png")
    page, elsewhere = chromium.new_page(), []

    def keep_local(route):
        if route.request.url.startswith(address):
            return route.continue_()
        elsewhere.append(route.request)
        route.abort()

    page.route("**/*", keep_local)
    page.goto(address)
    page.get_by_label("Sentence").fill("A cat sleeps. <b>A dog barks.</b>")
    with page.expect_response("**/upload?*"):
        page.locator("input[type=file]").set_input_files(photo)
    expect(page.locator("img[src*='photo.png']")).to_be_visible()
    page.get_by_role("button", name="Translate").click()
    for label in ("Without the photo", "With the photo"):
        translation = "Eine Katze schläft. <b>Ein Hund bellt.</b>"
        expect(page.get_by_label(label)).to_have_value(translation, timeout=120_000)
    assert not [request.url for request in elsewhere if request.method != "GET"]
    for path in (ROOT / "README.md", photo):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"{address}/gradio_api/file={path}")
