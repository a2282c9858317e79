"""What the report says, its plots, and its exported tables."""

import html
import re
import shutil

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from pipeline.config.params import load_params
from pipeline.evaluation.curves import Curve
from pipeline.evaluation.details import Details, SplitFacts, read_record
from pipeline.report.exports import Table
from pipeline.report.illustrations import spotlight
from pipeline.report.plots import curve_figures
from pipeline.report.summary import SplitSummary
from pipeline.support.files import read_json, write_json

from ..helpers import run_stages, shell
from ..scored import experiment, sentences, spoilt, write_corpus, write_run

HOSTILE = ["$x^2$", "<b>|*a*", "1 ± 2 & 5% \\x", "[a](b) `c` ~~d~~", "* _e_ #1 {f}", "--é"]


@pytest.fixture
def found(monkeypatch):
    """The opening of a workspace's report, as text. No plot is drawn."""
    monkeypatch.setattr("pipeline.report.page.curve_figures", lambda *_: {})

    def read(folder):
        run_stages(folder, "evaluate", "report")
        page = (folder / "report/index.html").read_text("utf-8")
        opening = re.search(r'<dl id="findings">(.*?)</dl>', page, re.S)[1]
        return " ".join(html.unescape(re.sub("<.*?>", " ", opening)).split())

    return read


def test_it_opens_with_what_was_found(tmp_path, found):
    write_json(experiment(tmp_path) / "data/corpus/found.json", {"warnings": ["<b> is shifted."]})
    text = found(tmp_path)
    score = read_json(tmp_path / "metrics/test/gated.json")["bleu"]
    for sentence in (
        f"On test, gated has the best BLEU: {score:.1f}. Its lead over ",
        "the next, is significant: +",
        "gated is better than nmt: +",
        "The experiment cannot tell vmmt_c from nmt",
        "vmmt_c: yes. z is alive (KL 2.00 nats)",
        "33% of the training pairs have an image, and 40 of the 120 sentences of test",
        "vmmt_c: the experiment cannot tell.",
        "gated: yes. Against nmt: +",
        "With the wrong image: -",
        "No control was trained",
        "<b> is shifted.",
    ):
        assert sentence in text


@pytest.mark.parametrize(
    ("arguments", "figures", "sentence"),
    [
        ([], {"kl": 0.01}, "vmmt_c: yes."),
        ([], {"kl": 0.01, "swap_loss": 0}, "vmmt_c: no. z has collapsed"),
        ([], {"active_units": 0, "swap_loss": 0}, "z is the same for every sentence"),
        ([], {"swap_loss": 0.01}, "vmmt_c: hardly."),
        ([], {}, "may be the luck of training"),
        (["features.control=shuffle"], {}, "gated: a control, trained without the true images"),
        (["systems=[nmt]"], {}, "none of its own systems reads images"),
        (["systems=[gated]"], {}, "nothing was tested: there is no nmt to compare with"),
        (["systems=[nmt,vmmt_c]", "corpus.tests=[]"], {}, "may be chance"),
        (["evaluate.metrics=[ter]"], {}, "gated has the best TER"),
        (["evaluate.metrics=[people]"], {}, "nothing was tested"),
        (["corpus.mask=colours", "evaluate.metrics=[bleu,colours]"], {}, "in colour accuracy"),
    ],
)
def test_the_findings_follow_the_figures(tmp_path, found, arguments, figures, sentence):
    assert sentence in found(experiment(tmp_path, "seeds=[1]", *arguments, size=60, **figures))


@pytest.mark.parametrize(
    ("right", "wrong", "verdict"),
    [
        (0.05, 0.05, "it gains, but the experiment does not show that the image is the cause."),
        (0.3, 0.7, "it uses the image, but is not shown to gain from it."),
        (0.7, 0.7, "no."),
    ],
)
def test_an_image_helps_only_if_the_wrong_one_does_not(tmp_path, found, right, wrong, verdict):
    write_corpus(tmp_path, "systems=[nmt,gated]", "corpus.tests=[]")
    lines = {rate: spoilt(sentences(120, "val"), rate, 0) for rate in (0.3, right, wrong)}
    write_run(tmp_path, "nmt-1", {"val": lines[0.3]})
    write_run(tmp_path, "gated-1", {"val": lines[right], "val.wrong_image": lines[wrong]})
    assert f"gated: {verdict}" in found(tmp_path)


def test_curves_mark_the_phases_and_the_kept_weights_and_differ_where_they_coincide():
    rows = [{"update": u, "loss": 9 - u, "loss_of_mean": 8} for u in (1, 2, 3)]
    curves = [Curve(name, f"{name}-1", rows, 1, rows[1]) for name in "abc"]
    (figure,) = curve_figures(curves, {"loss": "loss", "loss_of_mean": "of the mean"}, "").values()
    drawn = {line: line.get_xydata().tolist() for line in figure.axes[0].lines}
    own = [line for line, points in drawn.items() if points == [[1, 8], [2, 7], [3, 6]]]
    assert len({line.get_marker() for line in own}) == len({line.get_ms() for line in own}) == 3
    assert {line.get_markerfacecolor() for line in own} == {"none"}
    for points in ([[2, 7]], [[1, 0], [1, 1]], [[1, 8], [2, 8], [3, 8]]):  # kept, phase, mean
        assert points in drawn.values()


def test_the_patch_that_a_word_looked_at_is_the_bright_one():
    lit = np.array(spotlight(Image.new("RGB", (2, 2), "white"), [[0, 0.8], [0.2, 0]]))[..., 0]
    assert 255 == lit[0, 1] > lit[1, 0] > lit[0, 0] == lit[1, 1] > 0


def test_markdown_keeps_text_as_text():
    table = Table("val", ["vmmt_f"], [[cell] for cell in HOSTILE], "$1", {"BLEU": "a|b*c*"})
    page = MarkdownIt().enable(["table", "strikethrough"]).render(table.markdown())
    assert list(map(html.unescape, re.findall("<td>(.*)</td>", page))) == HOSTILE
    assert "<p>Table: val. $1</p>" in page
    assert "<li>BLEU: a|b*c*</li>" in page
    assert r"\$x\^2\$" in table.markdown()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_within_the_margins_and_carries_its_provenance(tmp_path):
    run_stages(experiment(tmp_path, "multi30k", size=50), "evaluate")
    details = read_record(Details, tmp_path / "runs/evaluation/details.json")
    split = SplitSummary(load_params(tmp_path / "params.yaml"), details, "test_2016_flickr")
    tables = [table for table in (*split.tables(), split.every_test()) if table.rows]
    for part in (r"\caption{test\_2016\_flickr.", "case:lc", "Holm", r"\textbf{gated}"):
        assert part in tables[0].latex()
    tables.append(Table("#", ["a"], [[cell] for cell in HOSTILE], " ".join(HOSTILE), best=[0]))
    body = "\n".join(table.latex() for table in tables)
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "utf-8")
    log = shell(tmp_path, "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper").stdout
    assert (tmp_path / "paper.pdf").exists()
    assert all(float(over) < 30 for over in re.findall(r"Overfull \\hbox \((\S+)pt", log))


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ([], True),
        (["corpus.source=de", "corpus.target=en"], False),
        (["corpus.mask=people"], False),
    ],
)
def test_published_figures_are_for_unmasked_english_to_german(tmp_path, arguments, shown):
    params = write_corpus(tmp_path, "multi30k", *arguments, size=1, photographed=0)
    name = "test_2016_flickr"
    details = Details({}, "", {name: SplitFacts(1, 1, 0, "bleu", None, [])}, {name: {}})
    rows = [row for table in SplitSummary(params, details, name).tables() for row in table.rows]
    assert (["nmt", "35.0"] in [row[:2] for row in rows]) == shown
