"""A user's own system, the workspace's own copy of the code, and upgrading it."""

import io
import re
import shutil
import subprocess
import sys
import tarfile

import pytest
import torch

from pipeline import Translator, workspace
from pipeline.models import systems
from pipeline.notebook import train
from pipeline.planning.presets import write_params
from pipeline.support.errors import InputError
from pipeline.support.files import read_json
from pipeline.training.trial import try_system
from pipeline.workspace import init, shipped_files, upgrade

from ..helpers import (
    BACKBONES,
    LEARNERS,
    ROOT,
    SMALL,
    TINY,
    contents,
    shell,
    small_run,
    small_system,
    vmmt,
)

SYSTEM, NOTEBOOK = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/own-system.md").read_text(), re.S
)
OWN = "pipeline/models/systems"


def test_an_experiment_in_a_new_workspace_starts_without_warnings(tmp_path):
    """It starts with this checkout, which warns of each output that dvc.lock lacks."""
    init(tmp_path)
    assert shell(tmp_path, "git", "ls-files", "dvc.lock").stdout
    assert "WARNING" not in shell(tmp_path, "dvc", "checkout", "--allow-missing").stderr


def test_init_loads_no_torch_and_writes_what_the_default_preset_does(tmp_path):
    program = "import sys, pathlib, pipeline.workspace as w; w.init(pathlib.Path(sys.argv[1]));"
    program += "assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, check=True)
    first = (tmp_path / "params.yaml").read_text()
    assert write_params(tmp_path, []) == ["wrote params.yaml"]
    assert (tmp_path / "params.yaml").read_text() == first


def test_the_documented_system_is_one_file(tmp_path):
    init(folder := tmp_path / "x")
    (folder / OWN / "trgmul.py").write_text(SYSTEM)
    (folder / OWN / "mine.py").write_bytes((folder / OWN / "gated.py").read_bytes())
    wrong = shell(folder, "vmmt", "preset", "trgmul.dropout=2", check=False)
    assert "trgmul.dropout: should be less than 1, not 2" in wrong.stderr
    shell(folder, "vmmt", "preset", *TINY, "pretrain.epochs=0", "systems=[trgmul,mine]")
    assert shell(folder, "make", "test").stdout.count(": ok") == 2
    shell(folder, "dvc", "exp", "run", "-S", "trgmul.dropout=0.5")

    model = folder / "runs/models/trgmul-1"
    assert read_json(model / "model.json")["run"]["settings"] == {"dropout": 0.5}
    assert read_json(folder / "metrics/val/trgmul.json")["spread"] > 0
    assert 0 < read_json(folder / "metrics/val/mine.json")["gate"] < 1
    assert any(row["spread"] for row in read_json(folder / "runs/evaluation/curves.json"))
    page = (folder / "report/index.html").read_text("utf-8")
    assert "deviation of the factors" in page
    assert "Target embeddings times the image" in page
    inside = shell(folder / "runs", "vmmt", "translate", model, stdin=b"A red bat.\n")
    assert inside.stdout.count("\n") == 1
    assert "holds the system trgmul" in vmmt("translate", model, stdin=b"A.", check=False).stderr


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
def test_a_system_may_own_any_module_and_change_the_target_embeddings(backbone, monkeypatch):
    extra = """
class Owning(TargetMultiplied):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.norm, self.again = nn.LayerNorm(3), self.project
        self.project.append(nn.BatchNorm1d(16))
"""
    found = {"__name__": "pipeline.models.systems.owning", "__package__": "pipeline.models.systems"}
    exec(SYSTEM + extra, found)
    run = small_run("gated", *BACKBONES[backbone], "finetune.average=2")
    monkeypatch.setattr(systems, "system_class", lambda name: found["Owning"])
    try_system(run)
    assert (small_system(run).norm.weight == 1).all()


@pytest.mark.parametrize("name", LEARNERS)
def test_every_shipped_system_passes_the_trial(name):
    try_system(small_run(name))


def test_the_trial_catches_a_system_that_reads_the_target(monkeypatch):
    from pipeline.models.systems.vmmt_c import ConditionalPrior

    def peek(self, context, batch):
        q = self.posterior(context, batch)
        return q._replace(location=100 * q.location)

    monkeypatch.setattr(ConditionalPrior, "predictive", peek)
    with pytest.raises(InputError, match="must not read the target"):
        try_system(small_run("vmmt_c"))


def test_the_documented_notebook_trains_a_model(tmp_path):
    assert shell(tmp_path, sys.executable, "-c", NOTEBOOK).stdout.endswith("['Ein roter Ball.']\n")


def test_short_captions_are_selected_by_chrf_and_a_stored_model_continues(tmp_path, capsys):
    colours = {"red": "rot", "blue": "blau", "green": "grün", "black": "schwarz"}
    things = {"ball": "Ball", "box": "Kiste", "tent": "Zelt", "star": "Stern"}
    pairs = [
        (f"{c} {t}", f"{ding} {farbe}")
        for c, farbe in colours.items()
        for t, ding in things.items()
    ]
    recipe = "training.batch_size=60", "finetune.epochs=12", "finetune.lr=0.01"
    train("nmt", pairs * 8, pairs, *recipe).save(tmp_path / "first")
    assert "chrF3 selects" in capsys.readouterr().out
    sources, targets = zip(*pairs, strict=True)
    assert [line.lower() for line in Translator.load(tmp_path / "first").translate(sources)] == [
        line.lower() for line in targets
    ]
    # Two pairs, another width in the settings and next to no learning: all must come from the start.
    start = f"finetune.start={tmp_path / 'first'}"
    second = train("nmt", pairs[:2], pairs, *SMALL, start, "finetune.lr=1e-9")
    assert second.summary["selected"]["chrf3"] == 100
    # Pairs that teach the wrong thing, at a ruinous rate: the start is what is kept.
    wrong = list(zip(sources, reversed(targets), strict=True))
    third = train("nmt", wrong * 8, pairs, *recipe, start, "finetune.start_lr=0.01")
    assert third.summary["history"][-1]["chrf3"] < 100
    assert third.summary["selected"]["update"] == 0
    kept, first = third.system.state_dict(), second.system.state_dict()
    assert all(torch.allclose(kept[name], first[name]) for name in first)
    with pytest.raises(InputError, match=r"needs corpus\.target=de"):
        train("nmt", pairs, pairs, start, "corpus.target=fr")


@pytest.fixture
def old(tmp_path):
    """A workspace as the last release made it."""
    archive = subprocess.run(["git", "archive", "a2ceda0"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release := tmp_path / "release", filter="data")
    shell(release, sys.executable, "-m", "pipeline", "init", str(folder := tmp_path / "old"))
    for command in ("add --all", "commit --allow-empty -m Create"):
        shell(folder, "git", *command.split())
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_an_upgrade_removes_the_photos_thresholds_and_nothing_else(old):
    kept = (old / "params.yaml").read_text() + "look:  # mine\n  enabled: true\n"
    (old / "params.yaml").write_text(
        kept + "  margin: 3  # a\n  misfit: -7\n  weight: 20\n  floor: -10\n"
    )
    assert any("look.margin" in note for note in upgrade(old))
    assert (old / "params.yaml").read_text() == kept


def test_an_upgrade_keeps_settings_presets_systems_and_edits(old):
    (old / "presets/own.yaml").write_text("kl_free_bits: 3\n")
    (old / OWN / "mine.py").write_bytes((old / OWN / "nmt.py").read_bytes())
    edit(old / "params.yaml", "[nmt, vmmt_f, vmmt_c]", "[mine]")
    edit(old / "pipeline/ops/softmax.py", "Label 0 is padding", "as I like it")  # merges
    edit(old / OWN / "nmt.py", "text-only", "plain")  # the release has not changed it
    edit(old / "stages/bpe.py", "    subwords = ", "    print(1)\n    subwords = ")
    before = contents(old)
    out = shell(old, "vmmt", "upgrade").stdout

    after = {path.as_posix(): data for path, data in contents(old).items()}
    for name in ("params.yaml", "presets/own.yaml", f"{OWN}/nmt.py"):
        assert after[name] == before[type(old)(name)]
    assert b"as I like it" in after["pipeline/ops/softmax.py"]
    assert b"print(1)" in after["before-upgrade-1/stages/bpe.py"]
    assert "before-upgrade-1/stages/bpe.py" in out
    differing = {name for name, data in shipped_files().items() if after[name] != data}
    assert differing == {"pipeline/ops/softmax.py", f"{OWN}/nmt.py"}
    assert "pipeline/models/lstm.py" not in after
    assert "mine: ok" in shell(old, "make", "test").stdout
    assert "settings are valid" in shell(old, "dvc", "repro", "configure").stdout
    assert upgrade(old)[-1].startswith("0 files changed")


def release(monkeypatch, name, change):
    """A later release, in which one file has changed."""
    files = workspace.shipped_files()
    monkeypatch.setattr(workspace, "shipped_files", lambda: files | {name: change(files[name])})


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize("name", [".gitignore", ".dvcignore"])
def test_what_the_user_ignores_stays_ignored(tmp_path, monkeypatch, name, history):
    init(tmp_path)
    shipped, own = (tmp_path / name).read_text(), "/private/\n!/new/mine\n"
    (tmp_path / name).write_text(shipped + own)
    if not history:
        shutil.rmtree(tmp_path / ".git")
    release(monkeypatch, name, lambda data: data + b"/new/*\n")
    upgrade(tmp_path)
    assert (tmp_path / name).read_text() == shipped + "/new/*\n" + own


def test_an_edit_is_merged_with_one_release_after_another(tmp_path, monkeypatch):
    init(tmp_path)
    shipped = (tmp_path / "Makefile").read_text()
    (tmp_path / "Makefile").write_text("# mine\n" + shipped)
    for _ in range(2):
        release(monkeypatch, "Makefile", lambda data: data + b"# new\n")
        upgrade(tmp_path)
        shell(tmp_path, "git", "commit", "--all", "-m", "Upgrade")
    assert (tmp_path / "Makefile").read_text() == "# mine\n" + shipped + "# new\n" * 2
