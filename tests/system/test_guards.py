"""A result is that of the plan under which it is recorded, whatever happens during the run."""

import contextlib
import re
import shutil
import subprocess
import sys

import pytest

from pipeline.planning.presets import write_params
from pipeline.support.errors import InputError
from pipeline.support.files import read_json
from stages import configure, corpus, mask

from ..helpers import ROOT, TINY, make_workspace, run_stages, shell


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    folder = make_workspace(tmp_path_factory.mktemp("guards") / "x")
    (folder / "words.txt").write_text("dog\n")
    write_params(folder, [*TINY, "systems=[nmt]", "corpus.mask=words.txt"])
    run_stages(folder, "configure")
    return folder


@pytest.fixture
def copy(configured, tmp_path):
    with contextlib.chdir(shutil.copytree(configured, tmp_path / "copy")):
        yield tmp_path / "copy"


def test_only_configure_and_check_read_params_yaml():
    reading = re.compile(r"load_params|[\"']params\.yaml[\"']")
    found = {
        path.stem for path in (ROOT / "stages").glob("*.py") if reading.search(path.read_text())
    }
    assert found == {"configure", "check"}


def test_an_edit_of_params_yaml_in_mid_run_changes_no_result(copy):
    write_params(copy, [*TINY, "corpus.mask=colours"])
    mask.main()
    assert list(read_json(copy / "data/mask.json")["words"]) == ["dog"]


@pytest.mark.parametrize(
    ("edited", "stops"),
    [("words.txt", True), ("pipeline/text/masks.py", True), ("pipeline/report/page.py", False)],
)
def test_a_stage_stops_if_its_code_or_a_named_file_is_not_the_plans(copy, edited, stops):
    with (copy / edited).open("a") as file:
        file.write("\n")
    done = shell(copy, sys.executable, "-m", "stages.mask", check=False)
    assert (f"{edited} has changed since this run began" in done.stderr) == stops
    assert (copy / "data/mask.json").exists() != stops


def test_a_corpus_that_is_edited_while_it_is_read_is_not_recorded(copy, monkeypatch):
    monkeypatch.setattr(corpus, "write_corpus", lambda _: (copy / "inputs/none/val.de").touch())
    with pytest.raises(InputError, match=r"val\.de changed while it was being read"):
        corpus.main()


def test_a_run_is_refused_while_a_stage_of_a_killed_one_lives(copy):
    script = "from . import run_stage\nrun_stage(lambda: input('at work\\n'))"
    (copy / "stages/slow.py").write_text(script)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "stages.slow"], **pipes) as orphan:
        assert orphan.stdout.readline() == b"at work\n"
        with pytest.raises(InputError, match=rf"the stage slow \(process {orphan.pid} on"):
            configure.main()
        orphan.kill()
    configure.main()
    assert not list((copy / ".dvc/tmp/stages").iterdir())
