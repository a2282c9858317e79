"""SentencePiece's subwords, in scripts with and without spaces."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor

from pipeline.corpora.preparing import usable_pairs
from pipeline.corpora.split import Split
from pipeline.support.errors import InputError
from pipeline.text.characters import require_short
from pipeline.text.pieces import learn_pieces
from pipeline.text.tokenizers import SENTENCEPIECE, TOKENIZERS
from pipeline.text.vocabulary import BYTES, EOS, SPECIALS

KIND = "sentencepiece"
SENTENCES = {
    "ja": "２匹の犬がＴシャツを着て、ビーチを走っている。",
    "zh": "两只狗在 Santa Cruz 的海滩上奔跑。",
    "tr": "İzmir'de IŞIKLI bir sokakta iki köpek koşuyor.",
    "ar": "كَلْبان يركضان على الشاطئ، ٣ مرات؟",
    "hi": "दो कुत्ते समुद्र तट पर दौड़ रहे हैं। क्\u200dष",
    "fa": "سگ\u200cها می\u200cدوند",  # noqa: RUF001
    "th": "สุนัขสองตัววิ่งบนชายหาด",
    "en": "A <unk> </s> <pad> <0x41> dog@@ a▁b ▁ &amp; 👩\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3 ﬁ ½",
}


def trained(sources, targets, merges=200):
    codes = SENTENCEPIECE.learn(sources + targets, merges)
    plain = SENTENCEPIECE.segmenter(codes, "xx")
    vocabulary = SENTENCEPIECE.vocabulary(map(plain, sources), map(plain, targets))
    return vocabulary, *SENTENCEPIECE.segmenters(codes, ("xx", "yy"), vocabulary)


MODELS = [trained(list(SENTENCES.values()) * 2, ["Zwei Hunde."] * 2), trained(["a"], ["b"])]


def assert_survives(line):
    for vocabulary, source, target in MODELS:
        for ids in (vocabulary.encode(source(line)), vocabulary.encode_target(target(line))):
            assert all(i > EOS for i in ids[:-1])
            assert SENTENCEPIECE.join(vocabulary.decode(ids)) == line
    assert SENTENCEPIECE.join(SENTENCEPIECE.segmenter(b"", "xx")(line)) == line
    assert not set(SENTENCEPIECE.segmenter(b"", "xx")(line).split()) & set(SPECIALS)


@pytest.mark.parametrize(("language", "line"), SENTENCES.items())
def test_a_sentence_survives_whether_or_not_its_script_was_seen(language, line):
    assert SENTENCEPIECE.normaliser(language)(line) == line
    assert_survives(line)


@given(st.text(max_size=30) | st.text("▁ <>0x41/s犬\u0301", max_size=12))
def test_any_text_survives(line):
    assert_survives(SENTENCEPIECE.normaliser("xx")(line))


def test_bytes_that_spell_no_character_or_end_the_line_do_no_harm():
    assert SENTENCEPIECE.join("▁a <0xE7> <0x0A> b <0x00> <0xC3> <0xA4>") == "a bä"


def test_the_size_follows_the_merges_until_nothing_repeats():
    def merged(merges):
        model = SentencePieceProcessor(model_proto=learn_pieces(["abc abc xyz"], merges))
        pieces = map(model.id_to_piece, range(1 + len(BYTES), len(model)))
        return [piece for piece in pieces if len(piece) > 1]

    assert len(merged(2)) == 2
    assert merged(10_000)[2:] == ["▁abc"]


def test_whole_words_set_signs_and_unspaced_characters_apart():
    assert (
        SENTENCEPIECE.segmenter(b"", "xx")("Zwei Hunde, 犬が走る。")
        == "▁Zwei ▁Hunde , ▁犬 が 走 る 。"
    )


@pytest.mark.parametrize("kind", ["moses", KIND])
@pytest.mark.parametrize("mark", "\xad\u200b\u200c\u200d\u200e\u202a\u2060\ufeff\ufe0f\x7f")
def test_invisible_characters_are_as_if_not_there(kind, mark):
    tokenizer = TOKENIZERS[kind].normaliser("en")
    assert tokenizer(f"{mark}Two chil{mark}dren {mark} play.{mark}") == tokenizer(
        "Two children play."
    )
    assert tokenizer(mark) == ""


def test_limits_count_the_characters_of_a_script_without_spaces():
    split = Split(["A dog.", "A dog."], ["犬が走る", "犬が走った"], ["1", "2"])
    assert usable_pairs(split, ("en", "ja"), 4, False, SENTENCEPIECE)[0].images == ["1"]
    with pytest.raises(InputError, match="a, line 2: over the limit"):
        require_short(["犬" * 250, "犬" * 251], "a")
