"""A tiny random base of each family, saved as transformers saves the real ones."""

import io
import json

import safetensors.torch
import sentencepiece
import torch
import transformers as hf

ENGLISH = ["A red dog runs.", "Two men are sitting on a blue bench", "The woman reads, and sings."]
GERMAN = ["Ein roter Hund rennt.", "Zwei Männer sitzen auf einer Bank", "Die Frau liest und singt."]
TASKS = ["translate English to German:", "translate German to English:", "0123456789<>/"]
BART = {
    "d_model": 16,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 24,
    "max_position_embeddings": 256,
    "scale_embedding": True,
    "forced_eos_token_id": None,
}
T5 = {"d_model": 24, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
FAMILIES = ("t5", "t5_gated", "marian", "nllb", "mbart", "mbart50", "m2m", "madlad")


def make_base(family, folder, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer(family, folder)
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "eos")}
    ids["vocab_size"] = (
        len(tokenizer) + 3 + 100 * (family == "m2m")
    )  # as in T5, the table has rows to spare
    first = {"decoder_start_token_id": tokenizer.pad_token_id}
    if family == "madlad":  # it starts from its unknown token
        gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        config = hf.T5Config(**T5, **ids, **gated, decoder_start_token_id=0)
    elif family.startswith("t5"):
        gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        config = hf.T5Config(**T5, **ids, **first, **(gated if family == "t5_gated" else {}))
    elif family == "marian":
        config = hf.MarianConfig(**BART, **ids, **first, activation_function="swish")
    else:
        kind = hf.M2M100Config if family in ("nllb", "m2m") else hf.MBartConfig
        config = kind(**BART, **ids, decoder_start_token_id=tokenizer.eos_token_id)
    torch.manual_seed(seed)
    model = hf.AutoModelForSeq2SeqLM.from_config(config)
    for name, weight in model.state_dict().items():  # so that every weight tells, even a bias
        if family != "marian" or "positions" not in name:
            weight.normal_(1 if "norm" in name and "weight" in name else 0, 0.25)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if family == "madlad":  # its output layer is its own, and its table has the decoder's name
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        table = weights.pop("shared.weight")
        weights |= {"decoder.embed_tokens.weight": table, "lm_head.weight": table.flip(1)}
        safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def _tokenizer(family, folder):
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter((ENGLISH + GERMAN + TASKS) * 5),
        model_writer=trained,
        vocab_size=90,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
    )
    model = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue())
    pieces = [(model.id_to_piece(i), model.get_score(i)) for i in range(3, len(model))]
    names = [piece for piece, _ in pieces]

    def scored(*specials):
        return [(special, 0.0) for special in specials] + pieces

    def numbered(*tokens):
        return {token: i for i, token in enumerate(tokens)}

    fairseq = "<s>", "<pad>", "</s>", "<unk>"
    if family.startswith("t5"):
        return hf.T5Tokenizer(vocab=scored("<pad>", "</s>", "<unk>"), extra_ids=2)
    if family == "madlad":
        vocab = scored("<unk>", "<s>", "</s>", "<2de>", "<2en>", "<2zh_Hant>")
        return hf.T5Tokenizer(vocab=vocab, pad_token="<s>", extra_ids=0)
    if family == "m2m":
        (folder / "sentencepiece.bpe.model").write_bytes(trained.getvalue())
        (folder / "vocab.json").write_text(json.dumps(numbered(*fairseq, *names)))
        files = (str(folder / name) for name in ("vocab.json", "sentencepiece.bpe.model"))
        return hf.M2M100Tokenizer(*files)
    if family == "marian":
        for side in ("source", "target"):
            (folder / f"{side}.spm").write_bytes(trained.getvalue())
        (folder / "vocab.json").write_text(json.dumps(numbered("</s>", "<unk>", *names, "<pad>")))
        files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
        return hf.MarianTokenizer(*files, source_lang="en", target_lang="de")
    if family == "nllb":
        letters = dict.fromkeys("".join(names))
        codes = {"extra_special_tokens": ["eng_Latn", "deu_Latn"]}
        return hf.NllbTokenizer(vocab=numbered(*fairseq, *letters), merges=[], **codes)
    kind = hf.MBartTokenizer if family == "mbart" else hf.MBart50Tokenizer
    return kind(vocab=scored(*fairseq))


def tiny_siglip(tokenizer, **sizes):
    tower = sizes | {"num_attention_heads": 2}
    config = hf.SiglipConfig(
        text_config=tower | {"vocab_size": len(tokenizer), "max_position_embeddings": 24},
        vision_config=tower | {"image_size": 16, "patch_size": 8},
    )
    torch.manual_seed(0)
    return hf.SiglipModel(config)


def saved_siglip(model, tokenizer, folder):
    model.save_pretrained(folder)
    images = hf.SiglipImageProcessor(size={"height": 16, "width": 16})
    hf.SiglipProcessor(images, tokenizer).save_pretrained(folder)
    return folder
