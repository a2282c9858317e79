"""What a user made survives, and only code that they chose runs."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from pipeline import launch
from pipeline.config.params import load_params
from pipeline.models.stored import TrainedModel
from pipeline.planning.presets import write_params
from pipeline.planning.runs import finetune_run
from pipeline.support.errors import InputError

from ..helpers import ROOT, contents, make_workspace, settings

SHIPPED = next((ROOT / "pretrained").glob("*/bpe.codes")).parent


def test_saving_a_model_keeps_the_rest_of_its_folder(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "thesis.tex").write_text("years")
    model = TrainedModel.load(SHIPPED)
    model.save(tmp_path)
    model.save(str(tmp_path))
    assert (tmp_path / "notes" / "thesis.tex").read_text() == "years"
    assert TrainedModel.load(tmp_path).vocabulary == model.vocabulary


def test_a_full_disk_leaves_the_earlier_model_whole(tmp_path, monkeypatch):
    model = TrainedModel.load(SHIPPED)
    model.save(tmp_path)
    before, write = contents(tmp_path), Path.write_bytes

    def failing(path, data):
        if "model.json" in path.name:
            raise OSError(28, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", failing)
    model.truecase = {}
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path)
    assert contents(tmp_path) == before


def test_a_preset_keeps_an_edited_file_and_names_what_it_drops(tmp_path):
    path = make_workspace(tmp_path, "sample", "decode.beam=3") / "params.yaml"
    assert write_params(tmp_path, ["sample", "decode.beam=7"]) == ["wrote params.yaml"]
    for number in (1, 2):
        path.write_text(edited := path.read_text().replace("penalty: 1.0", f"penalty: 0.{number}"))
        notes = write_params(tmp_path, ["sample"])
        assert notes[1:-1] == [f"  dropped decode.length_penalty=0.{number}, now 1.0"]
        assert (tmp_path / f"params.before-{number}.yaml").read_text() == edited


def test_a_preset_keeps_a_file_that_it_cannot_read(tmp_path):
    (make_workspace(tmp_path) / "params.yaml").write_bytes(b"seeds: [\xff")
    write_params(tmp_path, ["sample"])
    assert (tmp_path / "params.before-1.yaml").read_bytes() == b"seeds: [\xff"


def test_a_weights_folder_outside_the_workspace_is_made_absolute(tmp_path):
    (tmp_path / "weights").mkdir()
    workspace = make_workspace(tmp_path / "work", "features.weights=../weights")
    assert load_params(workspace / "params.yaml").features.weights == str(tmp_path / "weights")


def test_continuing_lowers_the_rate():
    def rate(*arguments):
        return finetune_run(settings(*arguments), "nmt", 1).phase.lr

    start = f"finetune.start={SHIPPED}"
    assert rate(start) == settings().finetune.start_lr < rate()
    assert rate(start, "finetune.lr=1e-6") == 1e-6


def test_another_users_workspace_runs_only_when_trusted(tmp_path, monkeypatch, capsys):
    make_workspace(tmp_path)
    launch.require_own(tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    monkeypatch.chdir(tmp_path / "docs")
    monkeypatch.setattr("sys.argv", ["vmmt", "score", "--help"])
    with pytest.raises(SystemExit) as stopped:
        launch.main()
    assert "belongs to another user" in f"{stopped.value}{capsys.readouterr().err}"
    monkeypatch.setenv(launch.TRUSTED, "..")
    with pytest.raises(InputError):
        launch.require_own(tmp_path)
    monkeypatch.setenv(launch.TRUSTED, str(tmp_path))
    launch.require_own(tmp_path)


@pytest.mark.parametrize("name", ["pipeline/launch.py", "stages/bpe.py", "dvc.yaml", "typer.py"])
def test_one_file_of_code_that_is_another_users_is_enough(tmp_path, monkeypatch, name):
    (theirs := make_workspace(tmp_path) / name).touch()
    lstat, foreign = type(theirs).lstat, SimpleNamespace(st_uid=os.geteuid() + 1)
    monkeypatch.setattr(type(theirs), "lstat", lambda p: foreign if p == theirs else lstat(p))
    with pytest.raises(InputError, match=f"{name} belongs to another user"):
        launch.require_own(tmp_path)
