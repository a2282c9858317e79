"""vmmt compare systems"""

import shutil
import subprocess

import pytest

from pipeline.report.summary import systems_table
from pipeline.support.files import write_json

from ..helpers import settings


@pytest.fixture
def table(tmp_path):
    scores = {
        "nmt": (38.44, 30.0, None),
        "vmmt_c": (39.0, 29.0, 0.01),
        "vmmt_f": (38.96, 28.0, 0.3),
    }
    tests = ["test_2016_flickr", "test_2017_mscoco"]
    for system, (*values, p) in scores.items():
        for split, value in zip(tests, values, strict=True):
            figures = {"bleu": value, "bleu_std": 0.25} | ({"p_value": p} if p else {})
            write_json(tmp_path / split / f"{system}.json", figures)
    params = settings("multi30k", "seeds=[1,2,3]", f"corpus.tests=[{','.join(tests)}]")
    return systems_table(params, tmp_path, "bleu")


def test_the_best_of_each_column_is_bold_and_a_significant_one_is_marked(table):
    text = table.latex()
    assert r"nmt & 38.4 $\pm$ 0.2 & \textbf{30.0 $\pm$ 0.2}" in text
    assert r"vmmt\_c & \textbf{39.0 $\pm$ 0.2$^\dagger$} & 29.0" in text
    assert r"vmmt\_f & \textbf{39.0 $\pm$ 0.2} & 28.0" in text
    assert "3 seeds" in text
    assert r"\label{tab:bleu-by-test-set}" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_it_fits_a_paper_of_two_columns_without_shrinking(table, tmp_path):
    unshrunk = r"\renewcommand{\resizebox}[3]{#3}"
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}" + unshrunk
    document = f"{preamble}\\begin{{document}}Text.\n{table.latex()}\n\\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    command = "pdflatex", "-interaction=nonstopmode", "paper.tex"
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Overfull" not in done.stdout
