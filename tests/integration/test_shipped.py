"""The models that ship are found by their names, wherever one stands."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from pipeline import InputError, Translator, shipped
from pipeline.planning import untrained
from pipeline.support.download import from_hub

from ..helpers import ROOT

SMALL = Path("pretrained/multi30k-en-de")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(untrained, "untrained", lambda *_: pytest.fail("taken for a Hub name"))


def test_a_shipped_model_translates_from_any_folder():
    assert Translator.load(str(SMALL)).translate(["A dog barks."]) == ["Ein Hund bellt."]


def test_an_unknown_name_is_refused_with_the_nearest():
    with pytest.raises(InputError, match="did you mean pretrained/t5-en-de"):
        Translator.load("pretrained/t5-en-dee")


def test_the_users_own_folder_comes_first_and_hides_no_other():
    SMALL.mkdir(parents=True)
    assert shipped.located(SMALL) == SMALL
    assert shipped.located(Path("pretrained/t5-en-de")) == ROOT / "pretrained/t5-en-de"


@pytest.mark.parametrize("home", ["site/vmmt/template", "site"], ids=["wheel", "checkout"])
def test_a_workspace_uses_the_installed_models(tmp_path, monkeypatch, home):
    (model := tmp_path / home / "pretrained/new").mkdir(parents=True)
    (model / "model.json").touch()
    installed = SimpleNamespace(origin=str(tmp_path / "site/vmmt/__init__.py"))
    monkeypatch.setattr(shipped, "TEMPLATE", tmp_path / "workspace")
    monkeypatch.setattr(shipped, "find_spec", {"vmmt": installed}.get)
    assert shipped.located(Path("pretrained/new")) == model


def test_such_a_name_is_no_base_or_encoder_on_the_hub():
    with pytest.raises(InputError, match=r"^the base pretrained/t5-en-de is not a folder$"):
        from_hub("the base", "pretrained/t5-en-de", None, bool)
