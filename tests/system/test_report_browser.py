"""The report, in a real browser."""

import base64
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from pipeline.report import browser as browser_data
from pipeline.report import pairs
from pipeline.support.files import read_json, read_lines, write_json, write_lines
from pipeline.words.grammar import Grammar, Noun

from ..helpers import run_stages
from ..scored import experiment, sentences, spoilt, with_contrasts

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
HOSTILE = "=1+1 </dd></script><script>window.hacked=1</script>"
GRAMMAR = Grammar({word: Noun("m", "") for word in ("Kran", "Kranich", "Flügel")})
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")


def with_first_line(path, line):
    write_lines(path, [line, *read_lines(path)[1:]])


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The page, far from its workspace."""
    folder = tmp_path_factory.mktemp("report")
    write_lines(folder / "theirs/<i>toolkit/test.txt", spoilt(sentences(120, "test"), 0.4, 0))
    settings = "seeds=[1,2]", "corpus.mask=colours", "training.validation_beam=5"
    with_contrasts(folder, *settings, f"evaluate.outside={folder}/theirs")
    runs = folder / "runs/translations"
    with_first_line(folder / "data/corpus/tests/test.en", HOSTILE)
    with_first_line(folder / "data/corpus/tests/test.de", "Der Hund sieht den Hundeball.")
    with_first_line(runs / "nmt-1/test.detok.txt", "Sieht der Hund Hund den Ball?")
    write_lines(runs / "gated-1/test.source.txt", ["a <colour> dog"] * 120)
    words = [{"word": "red", "token": "<colour>", "weights": [[1, 0], [0, 0]]}]
    look = {"split": "test", "line": 2, "image": "1.png", "words": words}
    write_json(runs / "gated-1/looks.json", [look])
    figures = read_json(path := runs / "vmmt_c-2/figures.json")
    figures["selected"] |= {"kl": 0.01, "swap_loss": 0}
    write_json(path, figures)
    figures = read_json(path := runs / "nmt-1/figures.json")
    figures["system"]["base"] = "google-t5/t5-base"
    write_json(path, figures)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairs, "PAIRS", 11)
        patch.setattr("pipeline.evaluation.contrastive.grammar_of", lambda _: GRAMMAR)
        run_stages(folder, "evaluate", "report")
    return shutil.copy(folder / "report/index.html", tmp_path_factory.mktemp("far") / "page.html")


@pytest.fixture
def page(chromium, report):
    context = chromium.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, requests, errors = context.new_page(), set(), []
    page.on("request", lambda request: requests.add(request.url.split("?")[0]))
    page.on("pageerror", lambda error: errors.append(error))
    page.clock.set_fixed_time(1000)  # so that typing has no pauses but those of a test
    page.goto(report.as_uri())
    page.wait_for_selector("article")
    yield page
    context.close()
    assert ({url for url in requests if not url.startswith("data:")}, errors) == (
        {report.as_uri()},
        [],
    )


def lines(page):
    return page.evaluate("[...document.querySelectorAll('article')].map(a => +a.dataset.line)")


def test_on_a_phone_no_cell_is_out_of_sight_and_text_stays_text(page):
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator("td").evaluate_all(edges)) <= 390
    cell = page.locator("td").nth(2)
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"BLEU"'
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("article dd").first.inner_text() == HOSTILE
    assert page.evaluate("window.hacked") is None
    assert "<i>toolkit (outside)" in page.locator("td").all_inner_texts()


def test_it_says_what_was_run_and_where_a_word_looked(page):
    assert "What gated does." in page.inner_text("#provenance")
    changed = page.inner_text("#changed")
    assert "seeds: [1, 2] default [1]" in changed
    assert "decode.beam" not in changed
    page.click("#settings summary")
    assert "decode.beam: 5" in page.inner_text("#settings")
    assert page.locator(".look figcaption").all_inner_texts() == ["the photo", "red"]
    assert "a <colour> dog" in page.inner_text(".look")


def test_the_best_row_stands_out_and_is_copied_from_the_keyboard(page):
    assert page.locator("tr.best td").first.inner_text() == "gated"
    page.locator(".scroll").first.focus()
    for parts in (("| **gated**", "Table: test.", "case:lc"), (r"\textbf{gated}", r"\caption")):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        kind = page.evaluate("document.activeElement.textContent").split()[1]
        expect(page.locator(".exports [role=status]").first).to_have_text(f"Copied {kind}")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert all(part in copied for part in parts)


def test_agreement_respects_counts_and_order(page):
    ours = page.locator("article").first.locator("dd").nth(3)
    assert ours.locator(".agrees").all_inner_texts() == ["der", "Hund", "den"]


def test_any_two_systems_are_filtered_and_sorted_by_their_gap(page):
    page.select_option("[name=a]", "gated-2")
    page.select_option("[name=b]", "gated-2 (wrong image)")
    page.check("[name=differ]")
    assert 30 < len(lines(page)) <= max(lines(page)) <= 40  # the photographed ones
    page.select_option("[name=order]", "a")
    shares = [int(dt.split("· ")[1]) for dt in page.locator("dt", has_text="·").all_inner_texts()]
    gaps = [a - b for a, b in zip(shares[::2], shares[1::2], strict=True)]
    assert gaps == pytest.approx(sorted(gaps, reverse=True), abs=2)
    assert gaps[0] > gaps[-1] + 20


def test_search_matches_whole_words_of_the_sentences_and_marks_them(page):
    for query, count in {
        "reference": 0,
        "nmt": 0,
        "hundeb": 0,
        "ball 7": 1,
        "HUNDEBALL": 1,
    }.items():
        page.fill("[name=query]", query)
        assert page.inner_text("#count") == f"{count} of {count}"
    assert page.locator("article mark").all_inner_texts() == ["Hundeball"]


def test_back_and_reload_keep_the_controls_and_the_list_in_step(page):
    def state():
        page.wait_for_selector("article")
        return page.evaluate("[...new FormData(controls)]"), lines(page)

    first = state()
    page.select_option("[name=split]", "val")
    page.select_option("[name=order]", "gap")
    page.click("#more")
    second = state()
    page.locator("[name=query]").press_sequentially("ball 7")
    third = state()
    page.reload()
    assert state() == third
    page.go_back()
    assert state() == second
    page.go_back()
    page.go_back()
    assert state() == first
    assert [len(shown) for _, shown in (first, second, third)] == [50, 100, 1]


def test_photos_past_the_limit_are_read_from_the_workspace(chromium, tmp_path, monkeypatch):
    monkeypatch.setattr(browser_data, "PHOTO_BYTES", 1)
    run_stages(experiment(tmp_path, "systems=[nmt]", "seeds=[1]"), "evaluate", "report")
    page = chromium.new_page()
    page.goto((tmp_path / "report/index.html").as_uri())
    images = page.locator("article img")
    expect(images.nth(1)).to_have_js_property("naturalWidth", 32)
    assert images.nth(0).get_attribute("src").startswith("data:")
    assert images.nth(1).get_attribute("src") == "../data/corpus/photos/1.png"


def test_a_trained_workspace_shows_all_its_systems_and_figures(chromium, everything):
    page = chromium.new_page()
    page.goto((everything / "report/index.html").as_uri())
    assert page.locator("table").first.locator("tbody tr").count() == 6
    assert {"vmmt_c: z", "lm_mlm: state after step 0", "Validation KL (nats)"} <= set(
        page.locator("figcaption").all_inner_texts()
    )
    expect(page.locator("article img")).to_have_count(24)


def test_back_returns_to_the_search_before_and_a_reload_to_the_sentences(page):
    query = page.get_by_label("Whole words")
    for word in ("Hund", "Ball", "Katze"):
        query.fill(word)
        query.press("Enter")
    page.go_back()
    assert query.input_value() == "Ball"
    page.reload()
    top = "document.getElementById('sentences').getBoundingClientRect().top"
    page.wait_for_function(f"Math.abs({top}) < 100")


def test_the_page_stays_still_while_a_search_empties_the_list(page):
    page.evaluate("document.getElementById('sentences').scrollIntoView()")
    before = page.evaluate("scrollY")
    page.get_by_label("Whole words").press_sequentially("zzzz")
    assert (lines(page), page.evaluate("scrollY")) == ([], before)


@pytest.mark.parametrize(("media", "width"), [("screen", 768), ("print", 1000)])
def test_no_column_is_cut_off_on_a_tablet_or_on_paper(page, media, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator("td").evaluate_all(edges)) <= width


def test_seeds_the_kept_update_and_the_runner_up_are_named(page):
    drawing = page.get_by_alt_text("Validation perplexity").get_attribute("src")
    assert "a line ends in its seed" in base64.b64decode(drawing.partition(",")[2]).decode()
    kept = page.locator('td[data-label="update"]').first  # 10 of pre-training, and then 20
    expect(kept).to_have_text("30, 30")
    expect(page.locator("#findings")).to_contain_text("the next, is significant")


def test_a_collapsed_seed_the_beam_and_the_base_are_named(page):
    findings = page.inner_text("#findings")
    assert "vmmt_c: only in 1 of 2 seeds" in findings and "in vmmt_c-2 it has collapsed" in findings
    expect(page.get_by_alt_text("Validation BLEU (beam 5)")).to_be_visible()
    for part in ("header", "#provenance"):
        assert "google-t5/t5-base" in page.inner_text(part)


def test_no_seeds_label_covers_another(page, chromium):
    """All six runs have the same curve."""
    drawing = chromium.new_page()
    drawing.goto(page.get_by_alt_text("Validation perplexity").get_attribute("src"))
    edges = drawing.evaluate(
        """[...document.querySelectorAll('text')].filter(t => t.style.fontSize == '7px')
        .map(t => t.getBoundingClientRect()).map(box => [box.left, box.right])"""
    )
    edges = [edge for label in sorted(edges) for edge in label]
    assert len(edges) == 12 and edges == sorted(edges)


def test_a_photo_that_decides_is_found_to_help_a_model_that_trained_on_text(chromium, tmp_path):
    with_contrasts(tmp_path, "systems=[gated]", "seeds=[1]", "evaluate.baseline=gated", size=50)
    figures = read_json(path := tmp_path / "runs/translations/gated-1/figures.json")
    write_json(path, figures | {"system": figures["system"] | {"reads_images": False}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipeline.evaluation.contrastive.grammar_of", lambda _: GRAMMAR)
        run_stages(tmp_path, "evaluate", "report")
    page = chromium.new_page()
    page.goto((tmp_path / "report/index.html").as_uri())
    findings = page.inner_text("#findings")
    assert "gated: yes. On CoMMuTE it writes the photo's sense 87.5% of the time" in findings
    assert "reads images" not in findings and "training pairs" not in findings


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 1000)])
def test_commutes_table_is_linked_keeps_its_labels_and_is_copied(page, media, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    page.get_by_role("link", name="Two photos").click()
    expect(page.locator("#contrasts")).to_be_in_viewport()
    table = page.locator("#contrasts ~ .table").first
    cell = table.locator("td").nth(1)
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"writes"'
    page.emulate_media(media="screen")
    table.get_by_text("Copy Markdown").click()
    expect(table.get_by_role("status")).to_have_text("Copied Markdown")
    assert "87.5 (" in page.evaluate("navigator.clipboard.readText()")


def test_pairs_are_marked_filtered_unstretched_and_counted(page):
    commute, dejavu = page.locator(".pairs").all()
    commute.get_by_text("The first 11 of 12 pairs of CoMMuTE").click()
    assert commute.locator("img").first.bounding_box()["width"] == 64
    marks = commute.locator("section").first.locator("b").all_inner_texts()
    assert marks == ["right", "right", "right", "wrong", "wrong", "right"]
    assert commute.locator("h4").first.inner_text() == "Thing 0 is <here>."
    commute.get_by_label("System").select_option(label="gated")
    for verdict, text, count in (("right", "", 9), ("wrong", "", 2), ("wrong", "THING 9", 1)):
        commute.get_by_label("Show").select_option(verdict)
        commute.get_by_label("Text").fill(text)
        expect(commute.locator("section:visible")).to_have_count(count)
        expect(commute.get_by_role("status")).to_have_text(f"{count} of 11")
    assert "right; wrong article" in dejavu.locator("b").all_text_contents()


def test_a_run_with_wrong_images_is_shown_with_the_photo_that_it_had(page):
    second = page.locator("article img").nth(1).get_attribute("src")
    page.select_option("[name=b]", "gated-2 (wrong image)")
    own, given = page.locator("article").first.locator("figure").all()
    assert given.inner_text() == "given to gated-2 (wrong image)"
    assert (
        given.locator("img").get_attribute("src")
        == second
        != own.locator("img").get_attribute("src")
    )


def test_back_returns_to_searches_that_were_typed_without_enter(page):
    query = page.get_by_label("Whole words")
    query.press_sequentially("Hund")
    query.select_text()
    page.keyboard.type("Ball")
    for _ in "Ball":
        page.keyboard.press("Backspace")
    page.keyboard.type("Frau")
    page.clock.set_fixed_time(1009)
    page.keyboard.type(" im")
    for earlier in ("Frau", "Ball", "Hund", ""):
        page.go_back()
        expect(query).to_have_value(earlier)


def test_back_and_forward_still_scroll_after_a_reload(page):
    page.get_by_role("link", name="Sentences").click()
    page.reload()
    expect(page.locator("#sentences")).to_be_in_viewport()
    page.evaluate("location.hash = 'training'")
    for move, heading in ((page.go_back, "#sentences"), (page.go_forward, "#training")):
        move()
        expect(page.locator(heading)).to_be_in_viewport()
