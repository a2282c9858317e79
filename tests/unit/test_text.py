"""Reading, tokenising, BPE and capitals."""

import gzip
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from subword_nmt.learn_bpe import learn_bpe

from pipeline.corpora.preparing import usable_pairs
from pipeline.corpora.split import Split
from pipeline.support.errors import InputError
from pipeline.support.files import read_lines
from pipeline.text.bpe import Segmenter, learn_codes
from pipeline.text.moses import Truecaser, detokenize
from pipeline.text.tokenizers import MOSES
from pipeline.text.vocabulary import UNK, Vocabulary

from ..helpers import SHARED, needs_shared

CLEAN = "Zwei Männer.\nEin Hund läuft.\n"
TOKENIZERS = {language: MOSES.normaliser(language) for language in ("en", "de", "fr", "cs")}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a", CLEAN.replace("\n", "\r\n").encode()),
        ("a", CLEAN.encode("utf-8-sig")),
        ("a", CLEAN.strip().encode()),
        ("a", unicodedata.normalize("NFD", CLEAN).encode()),
        ("a.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        *(("a", CLEAN.replace(" ", space).encode()) for space in "\t\xa0\u2028\x85\x0c\r"),
    ],
)
def test_files_as_users_save_them_read_like_the_clean_one(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_lines(tmp_path / name) == ["Zwei Männer.", "Ein Hund läuft."]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a", b"fine\n" + CLEAN.encode("cp1252"), "a, line 2: not UTF-8"),
        ("a", CLEAN.encode("utf-16"), "a, line 1: not UTF-8"),
        ("a", "plain\n".encode("utf-16-le"), "a, line 1: holds a zero byte"),
        ("a", CLEAN.replace("\n", "\r").encode(), "a: lines end in CR alone"),
        ("a.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.gz: damaged gzip"),
    ],
)
def test_unreadable_files_are_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_lines(tmp_path / name)


@needs_shared
@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("split", ["test_2016_flickr", "test_2017_flickr", "test_2017_mscoco"])
def test_tokens_equal_the_official_files(split, language):
    task = SHARED / "multi30k/data/task1"
    ours = map(TOKENIZERS[language], read_lines(task / f"raw/{split}.{language}.gz"))
    assert (
        list(ours) == (task / f"tok/{split}.lc.norm.tok.{language}").read_text("utf-8").splitlines()
    )


WORDS = st.sampled_from(
    ["A", "dog,", "süß", "T-Shirt", "etc", "bzw", "v", "no", "z.B.", "it's", "3", "-", "é", "a,b"]
)


@given(st.lists(WORDS, min_size=1, max_size=4), st.sampled_from(["", ".", ",", " ."]))
def test_the_tokenisers_short_cut_equals_moses(words, end):
    for tokenizer in TOKENIZERS.values():
        assert tokenizer(" ".join(words) + end) == tokenizer.in_full(" ".join(words) + end)


@given(
    st.lists(st.text("abcä", min_size=2, max_size=7), min_size=8, max_size=40), st.integers(1, 30)
)
def test_codes_equal_subword_nmts(words, merges):
    theirs = io.StringIO()
    learn_bpe([" ".join(words)], theirs, merges)
    assert learn_codes([" ".join(words)], merges) == theirs.getvalue()


@pytest.mark.parametrize("corpus", [["a b"], ["der hund", "der mund @ @"]])
@given(line=st.text("derhun@& ", max_size=30))
def test_any_text_survives_bpe_even_from_too_small_a_corpus(corpus, line):
    tokens = TOKENIZERS["de"](line + " @@ hund@@ der")
    assert MOSES.join(Segmenter(learn_codes(corpus, 10_000))(tokens)) == tokens


def test_new_text_is_split_into_pieces_that_the_model_has():
    codes = learn_codes(["hund hund mund mund"], 100)
    vocabulary = Vocabulary.build(["hund"], ["h@@ und"])
    source, target = MOSES.segmenters(codes.encode(), ("en", "de"), vocabulary)
    assert (source("hund"), target("hund")) == ("hund", "h@@ und")
    assert vocabulary.encode_target("hund")[0] == UNK


def test_unusable_pairs_are_dropped_with_their_images_and_counted():
    split = Split(
        ["a", "", "b", "c c c c", "x" * 3000, "d"], ["a", "b", "", "c", "x", "d"], list("123456")
    )
    kept, counts = usable_pairs(split, ("en", "de"), 3, monolingual=False)
    assert kept == Split(["a", "d"], ["a", "d"], ["1", "6"])
    assert counts == {"read": 6, "empty": 2, "too_long": 2, "kept": 2}


def test_text_comes_back_readable():
    truecase = Truecaser.learn(
        [
            "Ein Hund und das Essen.",
            "Sie essen gern.",
            "Wir essen im T-Shirt.",
            "Er sieht Tom & Jerry und ein Haus.",
        ]
    )
    raw = 'Ein Hund sieht "Tom & Jerry" im Baumhaus. Wir essen das Essen im T-Shirt.'
    assert truecase(detokenize([TOKENIZERS["de"](raw)], "de")[0]) == raw
