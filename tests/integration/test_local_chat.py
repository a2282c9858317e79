import json
import pickle
import shutil

import pytest
import safetensors.torch
import torch

from pipeline.support.errors import InputError
from pipeline.translating.engine import Photo, Search, Source
from pipeline.translator import Translator

from ..chats import FAMILIES, noise, write_chat_model

pytestmark = pytest.mark.usefixtures("answers")
SOURCE, TARGET = "The crane is big.", "Der Kran ist groß."
SEEING = ["smol", "gemma", "qwen"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {name: write_chat_model(tmp_path_factory.mktemp(name), name) for name in FAMILIES}


def load(folder, **settings):
    return Translator.load(
        folder, "cpu", **{"max_tokens": 6, "prompt": "{target}: {text}"} | settings
    )


def counted(module):
    calls = []
    module.register_forward_pre_hook(lambda *_: calls.append(1))
    return calls


def asked(text, photo):
    content = [{"type": "image", "image": photo}, {"type": "text", "text": text}] if photo else text
    return [{"role": "user", "content": content}]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("beam", [1, 3])
def test_scoring_an_answer_gives_the_searchs_score(folders, family, beam):
    engine, photo = load(folders[family]).engine, Photo(noise(1)) if family in SEEING else None
    generate, outputs = engine.network.generate, []
    engine.network.generate = lambda **given: outputs.append(generate(**given)) or outputs[0]
    replies = engine._ask(SOURCE, photo, 5, Search(beam, beam))
    assert len(replies) == beam and replies == sorted(replies, key=lambda r: -r.total / r.length)
    start = engine._inputs(SOURCE, photo)["input_ids"].shape[1]
    for reply, ids in zip(replies, outputs[0].sequences.tolist(), strict=True):
        forced = engine._forced(SOURCE, photo, ids[start : start + reply.length])
        assert sum(forced) == pytest.approx(reply.total, abs=1e-3)


@pytest.mark.parametrize("family", ["gemma", "qwen"])
def test_a_score_is_that_of_the_whole_chat_in_transformers(folders, family):
    engine, photo = (translator := load(folders[family])).engine, noise(1)
    turns = asked(f"German: {SOURCE}", photo)
    turns.append({"role": "assistant", "content": [{"type": "text", "text": TARGET}]})
    inputs = engine.processor.apply_chat_template(
        turns, tokenize=True, return_dict=True, return_tensors="pt"
    )
    plain = type(engine.network).from_pretrained(folders[family])
    with torch.no_grad():
        each = (
            plain(**inputs).logits[0, :-1].log_softmax(1).gather(1, inputs.input_ids[0, 1:, None])
        )
    answer = each[-len(TARGET.encode()) - 2 : -1, 0]  # with the turn's end, but not the line's
    assert translator.score([SOURCE], [TARGET], photo) == pytest.approx(
        [answer.sum().item()], abs=1e-3
    )
    (scored,) = engine.score([Source(SOURCE, photo=Photo(photo))], [TARGET])
    by_word = [part.sum().item() for part in answer[:-1].split([4, 5, 4, 6])]
    assert (scored.length, scored.words) == (len(answer), pytest.approx(by_word, abs=1e-3))


@pytest.mark.parametrize("family", SEEING)
def test_the_photo_counts_and_is_encoded_once(folders, family):
    translator = load(folders[family], cache=False)
    assert translator.sees_photos and not translator.look.enabled
    calls = counted(translator.engine.network.get_encoder("image"))
    photos = [noise(1), noise(2, (64, 160)), None, noise(1)]
    scores = translator.score([SOURCE] * 4, [TARGET] * 4, photos)
    assert len(set(scores)) == 3 and scores[0] == scores[3]
    greedy = translator.translate([SOURCE] * 4, photos, carry=False)
    translator.translate([SOURCE] * 4, photos, beam=2, carry=False)
    assert translator.translate([SOURCE] * 4, photos, carry=False) == greedy
    assert translator.score([SOURCE] * 4, [TARGET] * 4, photos) == scores
    assert len(calls) == 2


def test_tiles_are_a_setting_and_an_answer_starts_as_the_template_has_it(folders):
    whole, tiled = (load(folders["smol"], tiles=each).engine for each in (False, True))
    assert [
        e._inputs(SOURCE, Photo(noise(1)))["pixel_values"].shape[1] for e in (whole, tiled)
    ] == [1, 5]
    (scored,) = whole.score([Source(SOURCE)], [TARGET])
    ids = whole.tokenizer.encode(f" {TARGET}<end_of_utterance>")
    assert scored.total == pytest.approx(sum(whole._forced(f"German: {SOURCE}", None, ids)))
    assert len(scored.words) == 4


def test_a_text_model_does_not_think_and_leaves_photos_to_the_adviser(folders):
    translator = load(folders["qwen_text"])
    assert translator.look.enabled and not translator.engine.takes_photos
    ids = translator.engine._inputs(SOURCE, None)["input_ids"][0]
    assert translator.engine.tokenizer.decode(ids).endswith("assistant\n<think>\n\n</think>\n\n")
    assert not load(folders["gemma"], images=False, look={"enabled": False}).sees_photos


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("carry", [False, True])
def test_special_tokens_in_a_caption_stay_text(folders, family, carry):
    translator, read = load(folders[family], look={"enabled": False}), []
    engine, photo = translator.engine, noise(1) if family in SEEING else None
    special = engine.tokenizer.added_tokens_decoder
    engine.network.get_input_embeddings().register_forward_pre_hook(
        lambda _, given: read.append([i for i in given[0][0].tolist() if i in special])
    )
    translator.score([SOURCE], [TARGET], photo, carry=carry)
    typed = "".join(token.content for token in special.values())
    translator.score([f"A {typed} crane."], [f"Ein {typed} Kran {typed}."], photo, carry=carry)
    (text,) = translator.translate([f"A {typed} crane"], photo, carry=carry)
    assert read[0] == read[1] == read[2]
    assert carry or all(token.content in text for token in special.values())


def test_answers_are_kept_for_these_weights_and_this_prompt(folders, tmp_path):
    def passes(**settings):
        translator = load(folder, **settings)
        calls = counted(translator.engine.network)
        found = (
            translator.translate([SOURCE], noise(1), carry=False),
            translator.score([SOURCE], [TARGET]),
        )
        return len(calls), found

    folder = shutil.copytree(folders["gemma"], tmp_path / "model")
    first, again = passes(), passes()
    assert first[0] and again == (0, first[1])
    assert passes(prompt="{text}")[0] and passes(cache=False) == first
    (folder / "README.md").write_text("A new version.")
    assert passes() == first


def test_it_can_be_pickled(folders):
    translator = load(folders["qwen"], cache=False, languages=("en", "fr"))
    copy = pickle.loads(pickle.dumps(translator))
    assert copy.record == translator.record and copy.languages == ("en", "fr")
    assert copy.nbest([SOURCE], noise(1), n=2) == translator.nbest([SOURCE], noise(1), n=2)


def test_a_name_is_pinned_to_its_commit_before_any_weights_come(folders, tmp_path, monkeypatch):
    from pipeline.bases.chat_models import chat_model

    def snapshot_download(name, revision, allow_patterns, local_files_only=False):
        assert revision == "v2"
        for pattern in [] if local_files_only else allow_patterns:
            for path in folders["gemma"].glob(pattern):
                shutil.copy(path, cached)
        return cached

    (cached := tmp_path / "abc123").mkdir()
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert chat_model("someone/gemma", "v2") == ("someone/gemma", "abc123", "abc123", True)
    assert not list(cached.glob("*.safetensors"))


def test_bad_uses_are_refused(folders, tmp_path):
    folder = folders["qwen_text"]
    for attempt, message in [
        (lambda: load([folder, folder]), "cannot be part of an ensemble"),
        (lambda: load(folder, precision="int8"), "one of fp32, bf16, auto"),
        (lambda: load(folder, languages=("en", "xx")), "xx is no language's code"),
        (lambda: load(folder, prompt="Translate."), r"must have \{text\}"),
        (lambda: load(folder, promt="{text}"), "did you mean prompt"),
        (lambda: load(folder).translate([SOURCE], sample_seed=1), "has no z"),
        (lambda: load(folders["qwen"]).translate([SOURCE], torch.zeros(1, 8)), "no image features"),
        (lambda: load("pretrained/multi30k-en-de"), "is no chat model, and so takes no max_tokens"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    broken = shutil.copytree(folder, tmp_path / "broken")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    del weights["model.norm.weight"]
    safetensors.torch.save_file(weights, broken / "model.safetensors")
    with pytest.raises(InputError, match=r"lacks 1 of its weights, such as model\.norm"):
        load(broken)
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (broken / "config.json").write_text(json.dumps(config))
    (broken / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="transformers cannot load"):
        load(broken)
    assert not (tmp_path / "ran").exists()
