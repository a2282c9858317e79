"""The real graph, through DVC itself."""

import csv
import json
import re
import shutil

import pytest

from pipeline.planning.presets import write_params

from ..helpers import TINY, contents, make_workspace, run_stages, shell, vmmt


def ran(done):
    return set(re.findall(r"Running stage '(.+)':", done.stdout))


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """After `dvc repro`, with the corpus and its photos outside the workspace."""
    folder = tmp_path_factory.mktemp("graph")
    run_stages(make_workspace(folder / "drawn", *TINY), "corpus")
    shutil.copytree(folder / "drawn/data/corpus/training", folder / "text")
    shutil.copytree(folder / "drawn/data/corpus/tests", folder / "text", dirs_exist_ok=True)
    (folder / "text/mono.images").unlink()
    (folder / "drawn/data/corpus/photos/train-0.png").unlink()
    outside = (
        "corpus.name=folder",
        "corpus.path=../text",
        "corpus.images=../drawn/data/corpus/photos",
    )
    root = make_workspace(
        folder / "workspace", *TINY, "systems=[nmt,vmmt_c]", "kl_free_bits=0", *outside
    )
    done = shell(root, "dvc", "repro")
    assert "WARNING" not in done.stdout + done.stderr
    assert "train: 40 of 48 sentences have an image (83%)" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr  # no progress bar in a log
    shell(root, "git", "add", "--all")
    shell(root, "git", "commit", "-m", "Run")
    return root


def test_a_second_repro_only_checks_and_the_results_can_be_shown(workspace):
    assert ran(shell(workspace, "dvc", "repro")) == {"configure"}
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
    done = shell(workspace, "dvc", "exp", "run", "--temp", "-n", "floor", "-S", "kl_free_bits=40")
    assert "WARNING" not in done.stdout + done.stderr
    retrained = {f"{stage}@vmmt_c-1" for stage in ("pretrain", "finetune", "weigh", "translate")}
    assert ran(done) == retrained | {"configure", "ensemble", "evaluate", "report"}
    table = shell(workspace, "vmmt", "compare", "kl_free_bits", "HEAD", "floor")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.stdout.splitlines()]
    assert [row[:2] for row in rows[2:]] == [
        ["nmt", "0"],
        ["nmt", "40"],
        ["vmmt_c", "0"],
        ["vmmt_c", "40"],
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


def test_machines_share_their_work_and_models_through_a_remote(workspace, tmp_path):
    """The recipe of docs/experiments.md."""
    store, origin, second = tmp_path / "store", tmp_path / "origin", tmp_path / "second"
    shell(workspace, "dvc", "remote", "add", "--default", "store", store)
    shell(workspace, "git", "commit", "-am", "Add a remote")
    shell(tmp_path, "git", "clone", "--bare", workspace, origin)
    shell(workspace, "git", "remote", "add", "origin", origin)
    shell(workspace, "dvc", "push", "--run-cache")
    shell(tmp_path, "git", "clone", origin, second)
    assert ran(shell(second, "dvc", "repro", "--pull")) == {"configure"}
    assert contents(second / "data/synthetic") == contents(workspace / "data/synthetic")
    done = shell(second, "dvc", "exp", "run", "-n", "far", "-S", "decode.length_penalty=0.5")
    assert not {stage for stage in ran(done) if "train" in stage or "tune" in stage}
    shell(second, "dvc", "exp", "push", "origin")
    shell(workspace, "dvc", "exp", "pull", "origin")
    assert (
        "0.5" in shell(workspace, "vmmt", "compare", "decode.length_penalty", "HEAD", "far").stdout
    )

    shell(tmp_path, "dvc", "get", origin, "runs/models/vmmt_c-1")
    assert contents(tmp_path / "vmmt_c-1") == contents(workspace / "runs/models/vmmt_c-1")
    assert vmmt("translate", tmp_path / "vmmt_c-1", stdin=b"A red ball.\n").stdout.count("\n") == 1


def test_an_untracked_corpus_is_refused_in_a_temporary_experiment_with_the_cure(workspace):
    shutil.copytree(workspace.parent / "text", workspace / "own")
    shell(workspace, "git", "add", "own/*.en", "own/*.de", "own/*.txt")
    experiment = "dvc", "exp", "run", "--temp", "-S", "corpus.path=own", "corpus"
    refused = shell(workspace, *experiment, check=False)
    assert "own/test.images is not tracked" in refused.stderr
    shell(workspace, *re.search(r"run `(.+)`", refused.stderr)[1].split())
    assert "40 with an image" in shell(workspace, *experiment).stdout
    shell(workspace, "git", "rm", "-rf", "own")


def test_new_photos_and_other_features_leave_nmt_and_the_training_photos_alone(workspace):
    photos = workspace.parent / "drawn/data/corpus/photos"
    shutil.copy(photos / "test-1.png", photos / "test-0.png")
    needed = {"corpus", "test_features", "images", "evaluate", "report"}
    assert ran(shell(workspace, "dvc", "repro")) - {"configure", "ensemble", "chat"} == needed
    shutil.copy(photos / "train-1.png", photos / "train-2.png")
    stages = ran(shell(workspace, "dvc", "repro"))
    assert {"features", "pretrain@vmmt_c-1"} <= stages
    assert not {stage for stage in stages if "nmt" in stage or "back" in stage or "rev" in stage}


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
        "images",
        "translate@nmt-1",
        "ensemble",
        "chat",
        "evaluate",
        "report",
    }
    assert [path.as_posix() for path in contents(workspace / "metrics")] == ["val/nmt.json"]

    (text / "train.en").write_text((text / "train.en").read_text().replace("red", "pink"))
    status = json.loads(shell(workspace, "dvc", "status", "--json").stdout)
    assert set(status) == {"configure", "corpus"}
