"""A page or a Markdown file in, the same one out."""

import base64
import codecs
import html
import os
import re
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image
from typer.testing import CliRunner

from pipeline.cli import app
from pipeline.cli.documents import DocumentOptions
from pipeline.documents import files
from pipeline.documents.html import read_html
from pipeline.documents.markdown import read_markdown
from pipeline.support.errors import InputError
from pipeline.translating.records import Result

from ..helpers import ROOT, SHARED

PYTHON_DOCS = Path("/usr/share/doc/python3/html")  # Debian's python3-doc
SPEC = Path(os.environ.get("VMMT_DATA", SHARED), "commonmark/spec.txt")  # npm's commonmark-spec
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TAG = r"<[^<>]*>|&\w+;"


def loud(text):
    return re.sub(rf"({TAG})|[a-z]", lambda found: found[1] or found[0].upper(), text)


def through(read, source, change=loud):
    document = read(source.encode(), ("en", "de"))
    data, unfit = document.translated({each: change(each.text) for each in document.passages})
    assert not unfit
    return data.decode()


def asked(read, source):
    return sorted(each.text for each in read(source.encode(), ("en", "de")).passages)


class Seen(HTMLParser):
    """What a browser gets: tags with their attributes, and text."""

    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, {k: v for k, v in attributes if k not in ("alt", "title", "lang")}))
        self.text += "".join(f"«{v}»" for k, v in attributes if k in ("alt", "title"))

    def handle_endtag(self, tag):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def assert_only_louder(before, after):
    before, after = Seen(before), Seen(after)
    assert after.tags == before.tags
    assert "".join(after.text.upper().split()) == "".join(before.text.upper().split())


@pytest.fixture
def run(capsys):
    def run(input, output=None, images=None, answer=lambda request: Result(loud(request.text))):
        requests, loads = [], []

        def answers(new, **options):
            requests.extend(new)
            return list(map(answer, new))

        model = SimpleNamespace(answer=answers, languages=("en", "de"))
        DocumentOptions(input, images, output).translate(lambda n: loads.append(n) or model, {})
        assert len(loads) == 1
        said = capsys.readouterr()
        photos = {request.text: request.photo for request in requests}
        return SimpleNamespace(photos=photos, out=said.out, err=said.err)

    return run


def cases(text):
    """In each, «x» is text that is translated, and ⟦a|b⟧ is a before and b after."""
    pairs = []
    for case in text.strip("\n").split("\n====\n"):
        before = re.sub(r"[«»]|⟦(.*?)\|.*?⟧", lambda found: found[1] or "", case)
        after = re.sub(r"⟦.*?\|(.*?)⟧", r"\1", case)
        pairs.append((before, re.sub("(?s)«(.*?)»", lambda found: loud(found[1]), after)))
    return pairs


PAGES = cases("""
<!DOCTYPE html>
<html⟦| lang="de"⟧><head><title>«A dog &amp; a cat»</title><style>p { color: red }</style>
<script>if (a<b) write("<p>hi</p>")</script><meta name="x" content="some words"></head>
<body>  <!-- a <b>note</b> -->
  <p class=lead>«A <b>black</b> dog
     runs to» <code title="«a call»">fetch(<i>it</i>)</code> «now.»</p><pre>ls <b>-la</b></pre>
====
<html LANG='⟦en-GB|de⟧'><p lang=⟦en|de⟧>«one» <i lang=fr>mon ami</i> «two»
====
<a href="/a?b&c=d" title='«to it»'><img src=a.png alt=⟦dog|"DOG"⟧ data-alt="no"> «a dog»</a>
====
<ul><li translate=no>keep <img alt="this"><li>«one»<li class="x notranslate"><p>keep</ul>«two»
====
<p translate="no">keep <b translate="yes">«one»</b> keep<p>«two»<br/>«three»
====
<p>«see» https://example.org/a_b?c&amp;d, «dear» {{ user|title }}{% if x %} «now»
====
<textarea title="«name»"><b>keep</textarea><svg><path d="m"/><text>keep</text></svg>«one»
====
<b>«one» <i>«two»</b> «three»</i> «four» </u> «five» <![ odd> «1 ⟦<|&lt;⟧ 2» <![CDATA[a>b]]>
====
<p>&nbsp;«one»&nbsp;</p><p>«x&lt;y&gt; &amp;amp;»
""")
TEXTS = cases("""
---
title: keep
---
# «A dog» #

«Two»
===

> «A *black* dog
> runs **far**,» `and
> ever` «so»
«lazily.»
====
- [x] «done»
  1. «one»
\t«two» `x`  ⟦|⟧
     «three»\\
     «four»

```py
keep
```

    keep
====
![«a red *bow*»](images/red-bow.png "«a title»") [«a link»](<a b> '«more»') <https://a.org/b>
====
[![«a badge»][b]](x) «see» [«this»][ref], [«that»]⟦|[that]⟧, [«both»][⟦|both⟧] «and» [`x`]

[ref]: /keep "«a title»"
[b]: /keep
[that]: /keep
[both]: /keep
[`x`]: /keep
[//]: # (keep)
====
| «a» | «a \\| b» |
|---|:-:|
| `c\\|d` «e» |  «e»
====
> <div align="center">
> «one
> two» <img
>   alt="«three»">
> </div>

<div translate="no">

keep ![this](a.png "too")

</div>

«four» <kbd>keep</kbd> <span translate="no">*keep*</span> <!-- keep --> «five»
====
> [!note]
> «one»[^a] $a*b*c$ «snake_case» [[wiki]] {{ x_ }} ~~«gone»~~ ***«both»*** «\\$4 \\*»

[^a]: «a note» {#keep}
""")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("read", "before", "after"),
    [(read_html, *case) for case in PAGES] + [(read_markdown, *case) for case in TEXTS],
)
def test_only_the_text_changes(read, before, after, ending):
    before, after = ("\ufeff" + each.replace("\n", ending) for each in (before, after))
    assert through(read, before) == after
    assert through(read, before, str) == before


@pytest.mark.skipif(not PYTHON_DOCS.is_dir(), reason="needs Debian's python3-doc")
def test_pythons_docs_come_back():
    pages = sorted(PYTHON_DOCS.rglob("*.html"))[3::30]
    assert len(pages) > 10
    for page in (path.read_bytes().decode() for path in pages):
        assert through(read_html, page, str) == page
        assert_only_louder(page, after := through(read_html, page))
        assert "CREATED USING" in after
        kept = re.compile(r"(?s)<(pre|code|script|style)\b.*?</\1>")
        assert [m[0] for m in kept.finditer(after)] == [m[0] for m in kept.finditer(page)]


@pytest.mark.skipif(not SPEC.is_file(), reason="needs CommonMark's spec.txt")
def test_commonmarks_examples_come_back():
    spec = SPEC.read_text()
    examples = re.findall(r"(?ms)^`{32} example\n(.*?)^\.\n", spec.replace("→", "\t"))
    assert len(examples) > 600
    changed = 0
    for text in [*examples, spec]:
        assert through(read_markdown, text, str) == text
        document = read_markdown(text.encode(), ("en", "de"))
        after = document.translated({p: loud(p.text) for p in document.passages})[0].decode()
        assert_only_louder(MARKDOWN.render(text), MARKDOWN.render(after))
        changed += after != text
    assert changed > 0.75 * len(examples)


def test_a_sentence_is_asked_for_whole_and_a_menu_by_its_links():
    page = "<h1><b>A dog\n runs&#10;<i>far</i> to <a><code>x</code></a>.</b><a>¶</a></h1>"
    assert asked(read_html, page) == ["A dog runs <g1>far</g1> to <x5/>."]
    assert asked(read_html, "A <a href=/x/>big</a> dog") == ["A <g1>big</g1> dog"]
    assert asked(read_html, "<a>Home</a> | <a>About us</a>") == ["About us", "Home"]
    assert asked(read_markdown, "> 1. A dog\n>    runs &lt;[far](x).") == [
        "A dog runs &lt;<g1>far</g1>."
    ]


SIGNS = [*"*_`[]()<>#|\\\"'&!~=-+: ", " ", " ", "a", "1.", "&amp;", "<b>", "](x)", "---", "\n"]


@given(st.lists(st.sampled_from(SIGNS), min_size=1, max_size=12).map("".join).filter(str.strip))
@example("1. a")
@example("#")
@example("\\")
@example("- a # b #")
@example("a - b > c 1. d")
@example('" onload="x\' <script>')
def test_a_translation_stays_text(text):
    def change(_):
        return html.escape(text, quote=False)

    text = " ".join(text.split())
    for read, render, source in [
        (read_html, str, "<title>w</title><p>v v<img alt=\"w\" title='w'><img alt=w>"),
        (read_markdown, MARKDOWN.render, "v\nv\nv\n# w\n- w\n\n|w|\n|-|\n\n[`c`](u 'w')"),
    ]:
        before, after = Seen(render(source)), Seen(render(through(read, source, change)))
        assert after.tags == before.tags
        assert after.text.split() == re.sub(r"v(\sv)*|w", lambda _: text, before.text).split()


@pytest.mark.parametrize(
    "translation", ["A dog.", "</g1>A<g1> dog", "<g1>A</g1> <g1>dog</g1>", "Ein <g1>Hund</g1>chen"]
)
def test_a_translation_that_would_break_the_markup_is_left_out(run, tmp_path, translation):
    (page := tmp_path / "a.md").write_text(text := "# 1\n\nA _small_\ndog.\n")
    done = run(page, answer=lambda _: Result(translation))
    assert done.out == text
    assert f"{page}, line 3: not translated: its markup" in done.err


def test_notes_name_the_file_and_line(run, tmp_path):
    (page := tmp_path / "a.html").write_text("<p>one\n<p>two\n<img\nalt='three'>")
    results = {
        "one": Result("1"),
        "two": Result(error="long"),
        "three": Result("3", notes=("odd",)),
    }
    done = run(page, tmp_path / "b.html", answer=lambda request: results[request.text])
    assert (tmp_path / "b.html").read_text() == "<p>1\n<p>two\n<img\nalt='3'>"
    assert done.err == f"{page}, line 2: not translated: long\n{page}, line 4: odd\n"
    assert "3 passages, 2 of them marked" in done.out


def test_a_page_keeps_the_encoding_that_it_declares():
    document = read_html(b"<meta charset=latin1><!--\xe9\x80--><p>caf\xe9", ("en", "de"))
    (passage,) = document.passages
    assert passage.text == "café"
    data, _ = document.translated({passage: "Tür →"})
    assert data == b"<meta charset=latin1><!--\xe9\x80--><p>T\xfcr &#8594;"


def test_pictures_come_only_from_the_given_folders(run, tmp_path):
    for name in ("site/img/a b.png", "site/b.png", "more/c.png", "secret.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    site, secret = tmp_path / "site", tmp_path / "secret.png"
    (site / "link.png").symlink_to(secret)
    (site / "bad.png").write_text("no picture")
    inline = base64.b64encode(secret.read_bytes()).decode()
    (page := site / "a.md").write_text(
        f"""![spaced](img/a%20b.png?v=2 "titled") ![rooted](/b.png) ![given](c.png)
![remote](https://example.org/x/c.png) ![inline](data:image/png;base64,{inline})
![up](../secret.png) ![absolute]({secret}) ![linked](link.png) ![file](file://{secret})
![namesake](other/c.png) ![bad](bad.png) ![zero](a%00.png) ![cut](data:image/png;base64,a)

<figure><figcaption>caption</figcaption><img src="b.png" alt="tagged"></figure>
<figure><img src="b.png"><img src="c.png"><figcaption>two</figcaption></figure>

plain"""
    )
    done = run(page, images=tmp_path / "more")
    found = {text: photo for text, photo in done.photos.items() if photo}
    assert found.pop("inline").suffix == ".png"
    assert found == {
        **dict.fromkeys(("spaced", "titled"), site / "img/a b.png"),
        **dict.fromkeys(("rooted", "caption", "tagged"), site / "b.png"),
        **dict.fromkeys(("given", "remote"), tmp_path / "more/c.png"),
    }
    assert "line 3: translated without ../secret.png, which lies outside" in done.err
    assert "line 4: translated without bad.png, which cannot be read" in done.err
    assert "4 of 12 pictures found" in done.err


def test_a_folder_gives_the_same_tree_and_destroys_nothing(run, tmp_path):
    site, out = tmp_path / "en", tmp_path / "de"
    (site / "sub/empty").mkdir(parents=True)
    Image.new("RGB", (4, 4)).save(site / "a.png")
    (site / "sub/a.md").write_text("![dog](../a.png)")
    (site / "index.HTML").write_text("<p>cat")
    (site / "home.html").symlink_to("index.HTML")
    assert run(site, out).photos == {"dog": site / "a.png", "cat": None}
    names = [sorted(path.relative_to(each) for path in each.rglob("*")) for each in (site, out)]
    assert names[0] == names[1]
    assert (out / "a.png").read_bytes() == (site / "a.png").read_bytes()
    assert (out / "home.html").read_text() == "<p>CAT"
    (out / "sub/a.md").write_text("corrected")
    assert "kept as" in run(site, out).out
    assert [path.read_text() for path in out.rglob("*.old*")] == ["corrected"]
    assert (out / "sub/a.md").read_text() == "![DOG](../a.png)"
    assert sorted(tmp_path.iterdir()) == [out, site]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("z.html", b"<p>a\n<!-- b", "z.html, line 2: .* never closed"),
        ("z.html", b"<p>a\n<script>b", "z.html, line 2: .* never closed"),
        ("z.html", b"\n" + b"<a " * 20_000, "z.html, line 2: .* never closed"),
        ("z.html", b"<div>\n" * 1000, "z.html, line 513: nested deeper"),
        ("z.html", b"<p>\n\xe4", "z.html, line 2: not UTF-8"),
        ("z.md", codecs.BOM_UTF16 + b"a\0", "z.md, line 1: not UTF-8"),
        ("z.md", b"a\n\0", "z.md, line 2: holds a zero byte"),
        ("z.md", b"a\n\n" + b">" * 1000 + b" b", "z.md, line 3: nested deeper"),
        ("z.md", b"- " * 1000 + b"b", "z.md, line 1: nested deeper"),
        ("z.md", b"*a " * 1000 + b"b* " * 1000, "z.md, line 1: nested deeper"),
        ("z.md", b"a" * (2**20 + 1), "z.md: over the limit of 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_document_stops_the_run_before_it_starts(
    tmp_path, monkeypatch, name, data, message
):
    monkeypatch.setattr(files, "LARGEST", 2**20)
    (site := tmp_path / "en").mkdir()
    (site / "a.md").write_text("fine")
    (site / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        DocumentOptions(site, output=tmp_path / "de").translate(pytest.fail, {})
    assert list(tmp_path.iterdir()) == [site]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--input a.html --output a.html", "the input itself"),
        ("--input a.html --output b.md", "must end in .html"),
        ("--input a.html --nbest 2", "cannot be combined"),
        ("--input a.html --images a.html", "is a folder that holds"),
        ("--input a.html.gz", "unpack it"),
        ("--input a.xlsx", "needs all of"),
        ("--input .", "--output must name one"),
        ("--input . --output de", "neither in the other"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("a.html").write_text("<p>a")
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(app, ["translate", "none", *arguments.split()], catch_exceptions=False)


def test_a_real_model_translates_a_page_without_output(tmp_path, monkeypatch):
    monkeypatch.setenv("VMMT_KERNELS", "0")
    (page := tmp_path / "a.html").write_text(
        '<!DOCTYPE html><html lang="en"><p>A <b id=x>black</b> dog\n  runs.<img alt="A cat sleeps.">'
    )
    model = str(ROOT / "pretrained/multi30k-en-de")
    done = CliRunner().invoke(app, ["translate", model, "--input", str(page)])
    assert done.stdout == (
        '<!DOCTYPE html><html lang="de"><p>Ein <b id=x>schwarzer</b> Hund\n  läuft.'
        '<img alt="Eine Katze schläft.">'
    )
