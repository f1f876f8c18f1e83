import pytest

from otp_bisect.host.errors import UsageError
from otp_bisect.host.toml import read_toml

DOTS = "a." * 50
REFUSED = {
    "decimal": ("a = " + "9" * 10_000, "integer of more than 300 digits"),
    "hexadecimal": ("a = [{b = 0x" + "f" * 10_000 + "}]", "integer of more than 300 digits"),
    "negative": ("a = -1" + "0" * 300, "integer of more than 300 digits"),
    "dotted": ("a." * 200_000 + "a = 1", "more than 32 parts"),
    "quoted": ("\"a\" . 'b'." * 40_000 + "a = 1", "more than 32 parts"),
    "heading": ("[" + "a." * 200_000 + "a]", "more than 32 parts"),
    "inline": ('a = {b = """x"""", ' + "a." * 200_000 + "a = 1}", "more than 32 parts"),
    "long": ("a" * 400_000 + " = 1", "more than 1,000 characters"),
    "unclosed": ('a = """' + '\\"""' * 200_000, "not valid TOML"),
    "nested": ("a = " + "[" * 100_000, "nested too deeply"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_too_large_is_refused(tmp_path, kind):
    text, message = REFUSED[kind]
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_toml(tmp_path / "a.toml")


def test_dots_and_digits_in_text_are_no_keys_or_numbers(tmp_path):
    lines = [
        f"# {DOTS} it's",
        f'basic = "\\"{DOTS}"',
        f"literal = '{DOTS}\\'",
        f'long = """\n""\n{DOTS}\\\n""""',
        f"raw = '''\n'\n{DOTS}'''",
        f'"{DOTS}" = "{"9" * 10_000}"',
        f"floats = [{'1.5, ' * 50}]",
        f"seed = {2**64}",
    ]
    (tmp_path / "a.toml").write_text("\n".join(lines))
    assert read_toml(tmp_path / "a.toml") == {
        "basic": f'"{DOTS}',
        "literal": f"{DOTS}\\",
        "long": f'""\n{DOTS}"',
        "raw": f"'\n{DOTS}",
        DOTS: "9" * 10_000,
        "floats": [1.5] * 50,
        "seed": 2**64,
    }
