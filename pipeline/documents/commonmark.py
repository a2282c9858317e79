"""markdown-it, made to say where in a block each piece of markup stands."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

Rule = Callable[[StateInline, bool], bool]

DEEPEST = 50  # quotations, lists and their items; likewise emphasis
EXTENSION = re.compile(  # common beyond CommonMark, and kept as it is
    r"""(?P<aside> \A\[[ xX]\](?=\s) | \[\^[^\s\[\]]++\]:? | \{[#:.][^{}]*+\} )
    | (?P<break> \A\[![A-Za-z]++\] | \A(?::::++|!!!)[^\n]*+ | (?<=\s):::++\Z | \{%[^{}]*%\} )
    | (?P<thing> \[\[[^\[\]]++\]\] | \{\{[^{}]*+\}\} | \$\$[^$]++\$\$ | \$(?!\s)[^$`\n]++(?<![\s\\])\$(?!\d) )
    """,
    re.VERBOSE,
)
RULES: dict[str, Rule] = {
    "newline": rules_inline.newline,
    "escape": rules_inline.escape,
    "backticks": rules_inline.backtick,
    "strikethrough": rules_inline.strikethrough.tokenize,
    "emphasis": rules_inline.emphasis.tokenize,
    "link": rules_inline.link,
    "image": rules_inline.image,
    "autolink": rules_inline.autolink,
    "html_inline": rules_inline.html_inline,
}


def parse_blocks(text: str, references: dict[str, Any]) -> list[Token]:
    """Leaves their content unparsed, and fills `references`."""
    return _parser().parse(text, references)


def parse_inline(text: str, references: dict[str, Any]) -> list[Token]:
    return _parser().inline.parse(text, _parser(), references, [])


def span_of(token: Token) -> tuple[int, int]:
    """Of the two signs that make strong emphasis, the inner one has become the token."""
    start, end = token.meta["span"]
    strong = token.tag == "strong"
    return start - (strong and token.nesting > 0), end + (strong and token.nesting < 0)


def _noting_spans(rule: Rule) -> Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        start, first, pending = state.pos, len(state.tokens), state.pending
        if not rule(state, silent):
            return False
        new = state.tokens[first:]
        if pending and new and new[0].type == "text":  # what came before
            del new[0]
        if not new:
            return True
        if new[0].type == "text":  # signs, which may yet become emphasis
            for token in new:
                token.meta["span"] = start, (start := start + len(token.content))
        elif new[0].type == "link_open" and new[0].markup != "autolink":
            label_end = state.md.helpers.parseLinkLabel(state, start, True)
            new[0].meta["span"], new[-1].meta["span"] = (start, start + 1), (label_end, state.pos)
        elif new[0].type == "image":
            new[0].meta.update(span=(start, state.pos), label_end=start + 2 + len(new[0].content))
        elif new[0].type == "link_open":
            new[0].type, new[0].nesting, new[0].meta["span"] = "autolink", 0, (start, state.pos)
        else:
            new[-1].meta["span"] = start, state.pos
        return True

    return noting


def _extension(state: StateInline, silent: bool) -> bool:
    if silent or not (found := EXTENSION.match(state.src, state.pos, state.posMax)):
        return False
    state.push("extension", "", 0).meta["kind"], state.pos = found.lastgroup, found.end()
    return True


@cache
def _parser() -> MarkdownIt:
    options = {"maxNesting": DEEPEST + 2, "inline_definitions": True}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.core.ruler.disable(["inline", "text_join"])
    parser.inline.ruler.push("extension", _noting_spans(_extension))
    for name, rule in RULES.items():
        parser.inline.ruler.at(name, _noting_spans(rule))
    return parser
