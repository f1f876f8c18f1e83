import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from otp_bisect.reports.formats import markup
from otp_bisect.reports.formats.links import link
from otp_bisect.reports.text.strings import one_line, printable

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`*_[]()<>|\\!#~&$-+=.:; \n1a", "```", "&amp;", "<b>", "](x)", "1.", "---"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def shown(inline):
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    return "".join(child.content for child in inline.children)


@given(TEXTS.filter(str.strip))
def test_text_renders_as_itself_in_a_paragraph_and_a_cell(words):
    opening, inline, _ = PARSER.parse(markup.text(words))
    assert (opening.type, shown(inline)) == ("paragraph_open", one_line(words))
    tokens = PARSER.parse(markup.table(["a", "b"], [[markup.text(words), "end"]]))
    cells = [shown(token) for token in tokens if token.type == "inline"]
    assert cells == ["a", "b", one_line(words), "end"]


@given(TEXTS.filter(str.strip))
def test_a_message_loses_only_its_backticks(words):
    _, inline, _ = PARSER.parse(markup.prose(words))
    kept = str.maketrans("", "", "` ")
    assert shown(inline).translate(kept) == one_line(words).translate(kept)


@given(TEXTS)
def test_nothing_closes_a_block_early(words):
    (fence,) = PARSER.parse(markup.block(words))
    assert fence.content == printable(words) + "\n"


@pytest.mark.parametrize("word", ["@team", "#12", "GH-12", "www.h.org", "http://h", "$x$", "%v1"])
def test_what_a_forge_would_link_is_code(word):
    assert markup.text(f"see {word}.") == f"see `{word}`."


def test_plain_words_stay_readable():
    line = "Throughput fell by 48% (45% to 51%); with +Muacul 0, OTP-23.0 is “fine”."
    assert markup.text(line) == line
    assert markup.prose("try this (`otp-bisect doctor`).") == "try this (`otp-bisect doctor`)."


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://h.org/a/commit/1", "https://h.org/a/commit/1"),
        ("https://me:p@ss@h.org/a", "https://h.org/a"),
        ('http://h:80/a)"<', "http://h:80/a%29%22%3C"),
        ("javascript:alert(1)//https://h", ""),
        ("data:text/html,x", ""),
        ("file:///etc/passwd", ""),
        ("//h.org", ""),
        (None, ""),
    ],
)
def test_only_web_addresses_become_links(url, address):
    assert link(url) == address
