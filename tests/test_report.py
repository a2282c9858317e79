"""The report, in a real browser, and its exported tables."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from pipeline.report.summary import score_tables
from pipeline.report.tables import Table
from pipeline.support.files import read_lines, write_lines

from .helpers import run_stages, settings

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
HOSTILE = "=1+1 </dd><script>window.hacked=1</script>"


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_page_works_offline_on_a_phone_and_keeps_captions_as_text(everything, tmp_path):
    folder = shutil.copytree(everything, tmp_path / "copy")
    path = folder / "data/tokens/tests/test.en"
    write_lines(path, [HOSTILE, *read_lines(path)[1:]])
    run_stages(folder, "report")
    alone = shutil.copy(folder / "report/index.html", tmp_path / "alone.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(
            viewport={"width": 375, "height": 700}
        )
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(alone.as_uri())
        assert ([url for url in requests if not url.startswith("data:")], errors) == (
            [alone.as_uri()],
            [],
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("article dd").first.inner_text() == HOSTILE
        assert page.evaluate("window.hacked") is None
        assert page.locator("table").first.locator("tbody tr").count() == 6
        assert {"vmmt_c: z", "lm_mlm: state after step 0", "Validation KL (nats)"} <= set(
            page.locator("figcaption").all_inner_texts()
        )

        def disagreements():
            return page.evaluate(
                "[...document.querySelectorAll('article')].map(a => +a.dataset.disagreement)"
            )

        by_line = disagreements()
        page.select_option("[name=order]", "disagreement")
        assert disagreements() == sorted(by_line, reverse=True) != by_line
        page.fill("[name=query]", "hacked")
        assert page.locator("#count").inner_text() == "1 of 1"


def test_exported_tables_keep_text_as_text():
    table = Table("t", ["vmmt_f", "x"], [["<b>|*", "1 ± 2 & 5% \\x"]])
    assert table.markdown().splitlines()[::2] == [
        "| vmmt_f   | x               |",
        r"| \<b>\|\* | 1 ± 2 \& 5% \\x |",
    ]
    assert r"vmmt\_f & x \\" in table.latex()
    assert (
        r"\textless{}b\textgreater{}\textbar{}* & 1 $\pm$ 2 \& 5\% \textbackslash{}x \\"
        in table.latex()
    )


@pytest.mark.parametrize(
    ("direction", "shown"), [([], True), (["corpus.source=de", "corpus.target=en"], False)]
)
def test_published_figures_stand_beside_english_to_german_multi30k(direction, shown):
    results = {
        "test_2016_flickr": {"nmt": {"sentences": 1000, "scores": {"bleu": 30.0}, "interval": 1.5}},
        "val": {},
    }
    (table,) = score_tables(
        settings("multi30k", "corpus.tests=[test_2016_flickr]", *direction), results
    )
    row = dict(zip(table.header, table.rows[0], strict=True))
    assert (row["BLEU, 95% interval"], row.get("published BLEU")) == (
        "28.5–31.5",
        "35.0" if shown else None,
    )
