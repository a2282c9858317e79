"""The pretrained backbone, against transformers and peft on tiny bases of every family."""

import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import peft
import pytest
import safetensors.torch
import torch
import transformers as hf
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB

from pipeline import Translator
from pipeline.bases.base_tokenizer import frame_of, order_of
from pipeline.bases.languages import find
from pipeline.bases.network import ALPHA
from pipeline.bases.pieces import pieces_of
from pipeline.data.pairs import Pairs
from pipeline.models.stored import TrainedModel
from pipeline.models.system import Objective
from pipeline.models.systems import build
from pipeline.notebook import train
from pipeline.ops.precision import computing_in, has_int16
from pipeline.planning.runs import plan
from pipeline.planning.untrained import untrained
from pipeline.support.errors import InputError
from pipeline.text.masks import Mask
from pipeline.text.tokenizers import MOSES
from pipeline.text.vocabulary import EOS, PAD
from pipeline.training.trainer import low_perplexity
from pipeline.training.trial import try_system

from ..bases import ENGLISH, FAMILIES, GERMAN, make_base
from ..helpers import CPU, LEARNERS, ROOT, needs_int16, settings, small_run

CODES = {"nllb": ("eng_Latn", "deu_Latn"), "mbart": ("en_XX", "de_DE")}
CODES |= {"mbart50": CODES["mbart"], "m2m": ("__en__", "__de__")}
PAIRS = list(zip(ENGLISH, GERMAN, strict=True))


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    return {family: make_base(family, folder / family) for family in FAMILIES}


def on(base):
    return "model.backbone=pretrained", f"model.base={base}"


def plain(base):
    return untrained(str(base), ("en", "de"))


def tuned(base):
    model = plain(base)
    torch.manual_seed(0)
    for weight in model.system.parameters():
        weight.data.normal_(0, 0.05)
    return model


def reference(family, folder):
    """transformers' model, its inputs, and how each target starts, as its manual has them."""
    codes = (code.strip("_") for code in CODES.get(family, ()))
    languages = dict(zip(("src_lang", "tgt_lang"), codes, strict=False))
    tokenizer = hf.AutoTokenizer.from_pretrained(folder, **languages)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    prefix = "translate English to German: " * family.startswith("t5") + "<2de> " * (
        family == "madlad"
    )
    inputs = tokenizer([prefix + line for line in ENGLISH], padding=True, return_tensors="pt")
    lead = [model.config.decoder_start_token_id] * (family != "mbart")
    lead += tokenizer.convert_tokens_to_ids(list(CODES.get(family, ())[1:]))
    return model, dict(inputs), torch.tensor([lead] * len(ENGLISH))


def batch_of(model):
    pairs = Pairs(model.encode_sources(ENGLISH), model.encode_targets(GERMAN), CPU)
    return pairs.batch(np.arange(len(pairs)))


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_output_equals_generates(bases, family):
    theirs, inputs, lead = reference(family, bases[family])
    options = {"max_new_tokens": 12, "output_logits": True, "return_dict_in_generate": True}
    options["decoder_start_token_id"] = int(lead[0, 0])
    expected = theirs.generate(**inputs, decoder_input_ids=lead, eos_token_id=None, **options)
    model, order = plain(bases[family]), order_of(bases[family])
    backbone, tokens = model.system.backbone, torch.full([len(ENGLISH)], EOS)
    with torch.inference_mode():
        decoding = backbone.start(model.system.condition(batch_of(model)))
        for step, logits in enumerate(expected.logits, lead.shape[1]):
            ours = torch.nn.functional.linear(decoding.step(tokens), *backbone.output_layer())
            torch.testing.assert_close(ours, logits[:, order], atol=1e-4, rtol=1e-4)
            tokens = ours.argmax(1)
            assert [order[i] for i in tokens] == expected.sequences[:, step].tolist()


@pytest.mark.parametrize("precision", ["fp32", "int16"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_loss_and_its_gradients_equal_pefts(bases, family, precision):
    if precision == "int16" and not has_int16(CPU):
        pytest.skip("no int16 kernels")
    model, order = tuned(bases[family]), order_of(bases[family])
    system, batch = model.system.train(), batch_of(model)
    system.backbone.dropout = 0
    with computing_in(precision, CPU):
        loss = system(batch, Objective(torch.tensor(1)))["loss"]
    loss.backward()

    theirs, inputs, lead = reference(family, bases[family])
    adapters = peft.LoraConfig(r=8, lora_alpha=ALPHA, target_modules="all-linear")
    peft.inject_adapter_in_model(adapters, theirs)
    ours = dict(system.backbone.network.named_parameters())
    assert not theirs.load_state_dict(ours, strict=False).unexpected_keys
    targets = torch.tensor(order)[batch.target.layout.unpack(batch.target.ids)]
    logits = theirs(**inputs, decoder_input_ids=torch.cat([lead, targets[:, :-1]], 1)).logits
    words = logits[:, lead.shape[1] - 1 :].log_softmax(2).gather(2, targets[..., None])
    expected = -words[batch.target.layout.mask].sum()
    expected.backward()

    tolerance = 1e-4 if precision == "fp32" else 3e-2
    assert loss.item() == pytest.approx(expected.item(), rel=tolerance)
    got, wanted = (
        torch.cat([each.get_parameter(name).grad.flatten() for name in ours])
        for each in (system.backbone.network, theirs)
    )
    assert (got - wanted).norm() < tolerance * wanted.norm()
    with torch.inference_mode(), computing_in(precision, CPU):  # with the adapters merged
        merged = -system.eval().log_probability(batch).sum()
    assert merged.item() == pytest.approx(expected.item(), rel=tolerance)


@pytest.mark.parametrize("family", ["t5", "nllb"])
@pytest.mark.parametrize("system", LEARNERS)
def test_every_system_trains_reloads_and_searches_on_a_base(bases, family, system):
    try_system(small_run(system, *on(bases[family])))


@pytest.mark.parametrize("extra", [(), ("model.rank=0",), ("training.optimizer=muon",)])
def test_training_learns_and_a_folder_holds_only_what_was_trained(
    bases, tmp_path, extra, monkeypatch
):
    monkeypatch.setattr("pipeline.training.job.high_bleu", low_perplexity)  # it writes only noise
    longer = "finetune.epochs=30", "finetune.validate_every=30", "finetune.warmup=0"
    model = train("nmt", PAIRS, PAIRS, *on(bases["t5"]), "finetune.lr=0.01", *longer, *extra)
    model.save(tmp_path)
    before, after = (
        Translator.load(path, "cpu", "fp32").score(ENGLISH, GERMAN)
        for path in (bases["t5"], tmp_path)
    )
    assert all(new > old + 1 for old, new in zip(before, after, strict=True))
    assert after == pytest.approx(Translator(model, CPU, "fp32").score(ENGLISH, GERMAN), abs=1e-3)
    stored = safetensors.torch.load_file(tmp_path / "weights.safetensors")
    assert all("lora_" in name for name in stored) == ("model.rank=0" not in extra)


def test_no_strength_gives_the_base_back_and_new_weights_are_noticed(bases):
    model, base = tuned(bases["t5"]), plain(bases["t5"])
    run = small_run("nmt", *on(bases["t5"]), "model.strength=0")
    weak, batch = build(run, model.vocabulary, 0).eval(), batch_of(model)
    weak.load_state_dict(model.system.state_dict())
    with torch.no_grad():
        before, changed = (each.system.log_probability(batch) for each in (base, model))
        assert not torch.allclose(before, changed)
        torch.testing.assert_close(weak.log_probability(batch), before)
        base.system.load_state_dict(model.system.state_dict())
        torch.testing.assert_close(base.system.log_probability(batch), changed)


def test_a_translator_with_a_base_can_be_pickled(bases):
    translator = Translator(tuned(bases["t5"]), CPU)
    expected = translator.translate(ENGLISH)
    assert pickle.loads(pickle.dumps(translator)).translate(ENGLISH) == expected


def test_a_different_or_missing_base_is_refused(tmp_path):
    base = make_base("t5", tmp_path / "base")
    tuned(base).save(tmp_path / "model")
    make_base("t5", base, seed=1)
    with pytest.raises(InputError, match="is not the base that is needed: the checksum"):
        TrainedModel.load(tmp_path / "model")
    shutil.rmtree(base)
    with pytest.raises(InputError, match=f"the base {base} is not a folder"):
        TrainedModel.load(tmp_path / "model")


@pytest.fixture
def sharded(bases, tmp_path):
    folder = shutil.copytree(bases["t5"], tmp_path / "sharded")
    (folder / "model.safetensors").unlink()
    network = hf.AutoModelForSeq2SeqLM.from_pretrained(bases["t5"])
    network.save_pretrained(folder, max_shard_size="30KB")
    return folder


def test_a_folder_that_lacks_a_shard_is_told_which(sharded):
    (shard,) = sharded.glob("model-00002-*")
    shard.unlink()
    with pytest.raises(InputError, match=f"lacks {shard.name}"):
        plain(sharded)


def test_an_interrupted_download_of_shards_goes_on(sharded, tmp_path, monkeypatch):
    (cached := tmp_path / "commit").mkdir()
    cut = [next(sharded.glob("model-00002-*"))]

    def snapshot_download(name, revision, allow_patterns, local_files_only=False):
        for pattern in [] if local_files_only else allow_patterns:
            for path in sorted(sharded.glob(pattern)):
                if path in cut:
                    raise ConnectionError("cut off")
                shutil.copy(path, cached)
        return cached

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    with pytest.raises(InputError, match="cut off"):
        plain("someone/sharded")
    assert len(list(cached.glob("*.safetensors"))) == 1
    cut.clear()
    assert plain("someone/sharded").run.model.checksum == plain(sharded).run.model.checksum


@pytest.mark.parametrize(
    ("family", "setting", "message"),
    [
        ("t5", "corpus.target=cs", "does not know the language cs"),
        ("nllb", "corpus.target=fr", "does not know the language fr"),
        ("mbart", "corpus.target=ga", "does not know the language ga"),
        ("marian", "corpus.target=fr", "does not know en to fr"),
        ("marian", "pretrain.epochs=1", "does not know de to en"),
    ],
)
def test_a_language_that_the_base_lacks_is_refused(bases, family, setting, message):
    with pytest.raises(InputError, match=message):
        plan(settings(*on(bases[family]), "pretrain.epochs=0", setting))


CHINESE = ["cmn", "cmn_Hans", "cmn_Hant", "yue_Hant"]


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        (NLLB, {"de": "deu_Latn", "ko": "kor_Hang", "zh": "zho_Hans", "zh-Hant": "zho_Hant"}),
        (NLLB, {"zh_TW": "zho_Hant", "fa": "pes_Arab", "ar": "arb_Arab", "no": "nob_Latn"}),
        (NLLB, {"sw": "swh_Latn", "tl": "tgl_Latn", "sr_Latn": None, "xx": None}),
        (MBART, {"bn": "bn_IN", "sw": "sw_KE", "tl": "tl_XX", "deu": "de_DE", "zh_Hant": None}),
        (CHINESE, {"zh": "cmn_Hans", "zh_Hant": "cmn_Hant", "yue": "yue_Hant"}),
    ],
)
def test_a_language_is_found_by_its_usual_code_and_by_the_bases_own(codes, expected):
    assert {language: find(language, codes) for language in expected} == expected
    assert [find(code, codes) for code in codes] == codes


@pytest.mark.parametrize(
    ("reads", "languages", "tag"),
    [
        ("ROMANCE", ("fr", "zh"), ">>cmn_Hans<<"),
        ("mul", ("fi", "cmn_Hant"), ">>cmn_Hant<<"),
        ("fr+es", ("es", "cmn_Hans"), ">>cmn_Hans<<"),
        ("fr+es", ("it", "zh"), None),
        ("roa", ("fr", "de"), None),
    ],
)
def test_marian_takes_groups_of_sources_and_tags_with_a_script(
    bases, tmp_path, reads, languages, tag
):
    folder = shutil.copytree(bases["marian"], tmp_path / "base")
    vocabulary = json.loads((folder / "vocab.json").read_text())
    vocabulary |= {f">>{code}<<": len(vocabulary) + i for i, code in enumerate(CHINESE[:3])}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    hf.AutoTokenizer.from_pretrained(folder, source_lang=reads, target_lang="sit").save_pretrained(
        folder
    )
    model = settings(*on(folder)).model
    if tag:
        assert [order_of(folder)[i] for i in frame_of(model, languages).before] == [vocabulary[tag]]
    else:
        with pytest.raises(InputError, match="does not know"):
            frame_of(model, languages)


def test_a_language_is_refused_before_any_weights_are_downloaded(bases, tmp_path, monkeypatch):
    def snapshot_download(name, revision, allow_patterns, local_files_only=False):
        for pattern in [] if local_files_only else allow_patterns:
            for path in bases["nllb"].glob(pattern):
                shutil.copy(path, tmp_path)
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    with pytest.raises(InputError, match="does not know the language fr"):
        untrained("someone/nllb", ("eng_Latn", "fr"))
    assert not list(tmp_path.glob("*.safetensors"))
    assert untrained("someone/nllb", CODES["nllb"]).vocabulary == plain(bases["nllb"]).vocabulary


def test_mbart50_loads_from_sentencepieces_file_alone(bases, tmp_path):
    """As it is published. transformers reads that file with protobuf."""
    folder = shutil.copytree(bases["mbart50"], tmp_path / "base")
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "MBart50Tokenizer"}')
    shutil.copy(bases["marian"] / "source.spm", folder / "sentencepiece.bpe.model")
    model = plain(folder)
    assert model.vocabulary.tokens[model.vocabulary.frame.lead[1]] == "de_DE"
    assert [model.text(ids) for ids in model.encode_targets(GERMAN)] == GERMAN


def test_text_that_spells_madlads_tag_stays_text(bases):
    model = plain(bases["madlad"])
    assert "<2en>" in pieces_of(bases["madlad"]).ids
    assert model.vocabulary.ids["<2en>"] not in model.encode_sources(["<2en> A dog"])[0]


@pytest.mark.parametrize("archive", [True, False])
def test_torchs_own_files_are_read_too(bases, tmp_path, archive):
    folder = shutil.copytree(bases["marian"], tmp_path / "base")
    (folder / "model.safetensors").unlink()
    weights = hf.AutoModelForSeq2SeqLM.from_pretrained(bases["marian"]).state_dict()
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=archive)
    ours, theirs = (Translator(plain(each), CPU, "fp32") for each in (folder, bases["marian"]))
    assert ours.score(ENGLISH, GERMAN) == pytest.approx(theirs.score(ENGLISH, GERMAN), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"d_ff": 40}, r"is damaged: encoder\S+wi\.weight is \[32, 24\]"),
        ({"num_layers": 3}, r"lacks the weights encoder\.block\.2"),
        ({"feed_forward_proj": "mish"}, "has the activation mish"),
    ],
)
def test_settings_that_do_not_fit_the_weights_are_named(bases, tmp_path, change, message):
    path = shutil.copytree(bases["t5"], tmp_path / "base") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        plain(path.parent)


@needs_int16
@pytest.mark.parametrize("family", ["t5", "t5_gated", "marian", "nllb"])
def test_int8_is_near_fp32_for_each_set_of_adapters_and_ignores_neighbours(bases, family):
    for model in (plain(bases[family]), tuned(bases[family]), tuned(bases[family])):
        exact, rounded = (Translator(model, CPU, precision) for precision in ("fp32", "int8"))
        together = rounded.score(ENGLISH, GERMAN)
        assert together == pytest.approx(exact.score(ENGLISH, GERMAN), rel=0.01)
        assert together != exact.score(ENGLISH, GERMAN)
        assert rounded.score(ENGLISH[:1], GERMAN[:1]) == together[:1]


@needs_int16
def test_batches_side_by_side_give_what_one_thread_does(bases, two_threads):
    fast, lines = Translator(tuned(bases["t5"]), CPU), [*ENGLISH, *GERMAN, "A dog"]
    fast.engine.batch_size = 4
    shared = fast.nbest(lines, n=2, carry=False)
    assert torch.get_num_threads() == 2
    torch.set_num_threads(1)
    assert shared == fast.nbest(lines, n=2, carry=False)


@needs_int16
def test_only_one_translation_in_int8_is_searched_in_haste(bases, monkeypatch):
    monkeypatch.setattr("pipeline.translator.MARGIN", 0.0)  # which leaves a greedy search
    model, options = tuned(bases["t5"]), {"carry": False}
    fast, exact = Translator(model, CPU), Translator(model, CPU, "fp32")
    assert fast.translate(ENGLISH, **options) == fast.translate(ENGLISH, beam=1, **options)
    assert exact.translate(ENGLISH, **options) != exact.translate(ENGLISH, beam=1, **options)
    assert all(len(each) > 1 for each in fast.nbest(ENGLISH, n=4, **options))


def test_a_second_start_needs_neither_transformers_nor_peft(bases, tmp_path):
    tuned(bases["t5"]).save(tmp_path)
    program = (
        "import sys, pipeline; print(pipeline.Translator.load(sys.argv[1]).translate(['A dog']));"
        "assert not {'transformers', 'peft'} & set(sys.modules)"
    )
    again = subprocess.check_output([sys.executable, "-c", program, tmp_path], cwd=ROOT, text=True)
    assert again.strip() == str(Translator.load(tmp_path).translate(["A dog"]))


def test_another_kind_of_model_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(InputError, match="is of the type gpt2; vmmt takes T5, Marian, NLLB, mBART"):
        plan(settings(*on(tmp_path)))


def test_the_untrained_row_needs_a_base():
    with pytest.raises(InputError, match=r"base needs model\.backbone: pretrained"):
        plan(settings("systems=[base]"))


@pytest.mark.parametrize("family", FAMILIES)
def test_text_that_spells_a_special_token_stays_text(bases, family):
    model = plain(bases[family])
    (ids,) = model.encode_targets(["Hund </s> <pad> rennt"])
    assert (ids.count(EOS), ids.count(PAD)) == (1, 0)
    assert [model.text(ids) for ids in model.encode_targets(GERMAN)] == GERMAN


def test_marked_words_are_hidden_in_the_text_as_written():
    known = {"a man &apos;s dog , a dog .": "a <noun> &apos;s dog , a <noun> ."}
    mask = Mask({"dog": "<noun>"}, sentences=known, key=MOSES.normaliser("en"))
    assert mask("A Man's dog, a dog.") == "A <noun>'s dog, a <noun>."


def test_guideds_kl_is_to_the_base_without_its_adapters(bases):
    model, base = tuned(bases["t5"]), plain(bases["t5"])
    batch, backbone = batch_of(model), model.system.backbone
    with torch.no_grad():
        before = model.system.log_probability(batch)
        with backbone.untuned():
            untuned = model.system.log_probability(batch)
        torch.testing.assert_close(untuned, base.system.log_probability(batch))
        assert not torch.allclose(untuned, before)
        torch.testing.assert_close(model.system.log_probability(batch), before)
