"""The real graph, through DVC itself."""

import ast
import csv
import json
import re
import shutil

import pytest

from pipeline.config.params import parse_yaml
from pipeline.config.presets import write_params

from .helpers import ROOT, TINY, contents, make_workspace, run_stages, shell, vmmt

STAGES = parse_yaml((ROOT / "dvc.yaml").read_text(), "dvc.yaml")["stages"]


def imported_files(path, seen):
    """`path` and every file of the project that it imports, at the top or inside a function."""
    if path not in seen:
        seen.add(path)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                base = (path.parents[node.level - 1] if node.level else ROOT).joinpath(
                    *(node.module or "").split(".")
                )
                for module in (base, *(base / alias.name for alias in node.names)):
                    for file in (module.with_suffix(".py"), module / "__init__.py"):
                        if file.exists() and (
                            file.parent.name == "stages"
                            or "\ndef build" in file.read_text()
                            or file.name != "__init__.py"
                        ):
                            imported_files(file, seen)
    return seen


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_all_the_code_that_it_imports(name):
    stage = STAGES[name].get("do", STAGES[name])
    script = ROOT / "stages" / f"{re.search(r'stages.([a-z_]+)', stage['cmd'])[1]}.py"
    files = imported_files(script, set())
    assert len(files) > 3
    assert not [
        file for file in files if not any(file.is_relative_to(ROOT / dep) for dep in stage["deps"])
    ]
    assert (name == "report") == ("pipeline/report" in stage["deps"])


def ran(done):
    return set(re.findall(r"Running stage '(.+)':", done.stdout))


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """After `dvc repro`, with the corpus and its photos outside the workspace."""
    folder = tmp_path_factory.mktemp("graph")
    run_stages(make_workspace(folder / "drawn", *TINY), "corpus")
    shutil.copytree(folder / "drawn/data/corpus/training", folder / "text")
    shutil.copytree(folder / "drawn/data/corpus/tests", folder / "text", dirs_exist_ok=True)
    (folder / "drawn/data/corpus/photos/train-0.png").unlink()
    outside = (
        "corpus.name=folder",
        "corpus.path=../text",
        "corpus.images=../drawn/data/corpus/photos",
    )
    root = make_workspace(folder / "workspace", *TINY, "systems=[nmt,vmmt_c]", *outside)
    done = shell(root, "dvc", "repro")
    assert "train: 40 of 48 sentences have an image (83%)" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr  # no progress bar in a log
    shell(root, "git", "add", "--all")
    shell(root, "git", "commit", "-m", "Run")
    return root


def test_a_second_repro_runs_nothing_and_the_results_can_be_shown(workspace):
    assert not ran(shell(workspace, "dvc", "repro"))
    table = shell(workspace, "dvc", "metrics", "show").stdout.splitlines()
    assert table[0].split() == ["Path", "bleu", "chrf3", "kl", "p_value"]
    assert len(table) >= 5
    assert max(map(len, table)) <= 100
    plots = json.loads(shell(workspace, "dvc", "plots", "show", "--json").stdout)
    assert "errors" not in plots
    for name, field, models in (
        ("BLEU", "bleu", {"nmt-1", "vmmt_c-1"}),
        ("KL", "kl", {"vmmt_c-1"}),
    ):
        points = plots["data"][f"Validation {name}"][0]["content"]["data"]["values"]
        assert {point["model"] for point in points if point[field] is not None} == models


def test_a_temporary_experiment_retrains_only_the_latent_system_and_can_be_compared(workspace):
    done = shell(workspace, "dvc", "exp", "run", "--temp", "-n", "floor", "-S", "kl_free_bits=4")
    retrained = {f"{stage}@vmmt_c-1" for stage in ("pretrain", "finetune", "translate")}
    assert ran(done) == retrained | {"configure", "ensemble", "evaluate", "report"}
    table = shell(workspace, "vmmt", "compare", "kl_free_bits", "HEAD", "floor")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.stdout.splitlines()]
    assert [row[:2] for row in rows[2:]] == [
        ["nmt", "0"],
        ["nmt", "4"],
        ["vmmt_c", "0"],
        ["vmmt_c", "4"],
    ]
    assert rows[3][rows[0].index("p")] == "1.000"
    assert float(rows[5][rows[0].index("kl")]) > float(rows[4][rows[0].index("kl")])
    assert "choice of sentences only" in table.stderr
    assert (workspace / "compare.png").read_bytes().startswith(b"\x89PNG")


def test_a_queued_experiment_runs_with_a_corpus_outside_the_workspace(workspace):
    shell(workspace, "dvc", "exp", "run", "--queue", "-n", "greedy", "-S", "decode.beam=1")
    shell(workspace, "dvc", "exp", "run", "--run-all")
    table = shell(workspace, "dvc", "exp", "show", "--only-changed", "--csv").stdout
    (row,) = (row for row in csv.DictReader(table.splitlines()) if row["Experiment"] == "greedy")
    assert row["decode.beam"] == "1"
    assert "greedy" in shell(workspace, "dvc", "exp", "list").stdout


def test_models_travel_through_a_remote(workspace, tmp_path):
    shell(workspace, "dvc", "remote", "add", "--local", "--default", "store", tmp_path / "store")
    shell(workspace, "dvc", "push")
    shell(tmp_path, "git", "clone", workspace, "clone")
    shell(tmp_path / "clone", "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    shell(tmp_path / "clone", "git", "commit", "-am", "Add a remote")
    shell(tmp_path, "dvc", "get", "clone", "runs/models/vmmt_c-1")
    assert contents(tmp_path / "vmmt_c-1") == contents(workspace / "runs/models/vmmt_c-1")
    assert vmmt("translate", tmp_path / "vmmt_c-1", stdin=b"A red ball.\n").stdout.count("\n") == 1


def test_emptying_the_tests_and_dropping_a_system_retrains_nothing(workspace):
    text, photos = workspace.parent / "text", workspace.parent / "drawn/data/corpus/photos"
    outside = "corpus.name=folder", f"corpus.path={text}", f"corpus.images={photos}"
    write_params(workspace, [*TINY, *outside, "systems=[nmt]", "corpus.tests=[]"])
    stages = ran(shell(workspace, "dvc", "repro"))
    assert stages == {
        "configure",
        "corpus",
        "tokenize",
        "test_features",
        "translate@nmt-1",
        "ensemble",
        "evaluate",
        "report",
    }
    assert [path.as_posix() for path in contents(workspace / "metrics")] == ["val/nmt.json"]

    (text / "train.en").write_text((text / "train.en").read_text().replace("red", "pink"))
    assert set(json.loads(shell(workspace, "dvc", "status", "--json").stdout)) == {"corpus"}
    shutil.copy(photos / "train-1.png", photos / "train-2.png")
    assert "features" in json.loads(shell(workspace, "dvc", "status", "--json").stdout)
