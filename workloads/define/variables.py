"""Which values of variables and parameters may be stored. Any value may be a secret."""

import re

_SECRET_WORD = (
    r"(?:token|secret|passw(?:or)?d|passphrase|passcode|credentials?|cookie|apikey|authorization|"
    r"(?<![a-z])(?:key|pass|pw|pwd|pin|pat|auth|jwt|dsn|webhook|signature|sig))"
)
_HAS_SECRET_WORD = re.compile(rf"{_SECRET_WORD}(?![a-z])")
_ENDS_IN_SECRET_WORD = re.compile(rf"{_SECRET_WORD}[\d_]*$")
# SSH_AUTH_SOCK and cache_key name no secret, and PWD is the shell's working folder.
_INNOCENT = re.compile(
    r"[_-](?:sock|file|path|dir|home|type|size|count)$|(?:public|primary|sort|cache)[_-]key$|^pwd$"
)

_NUMBER = r"[+-]?\d{1,15}(?:\.\d{1,15}){0,2}(?:e[+-]?\d{1,3})?(?:[mun]?s|[mhd%]|[kmgt]i?b?|b)?"
_NUMBERS = re.compile(rf"{_NUMBER}(?:[,:_]{_NUMBER}){{0,63}}|\d{{1,3}}-\d{{1,3}}", re.IGNORECASE)
_SWITCHES = frozenset({"", "true", "false", "yes", "no", "on", "off"})
_USUAL_WORDS = frozenset({
    "all", "auto", "default", "infinity", "none", "undefined",
    "debug", "info", "notice", "warning", "error", "dev", "test", "prod",
    "c", "c.utf-8", "en_us.utf-8", "utc", "localhost", "127.0.0.1",
    "latency", "peak_rss", "throughput", "time",
    "cacertfile", "cacerts",  # Of the bundled tls-clients.
})  # fmt: skip

_FLAG_ARGUMENT = r"(?:\d[\d:.,kmg-]{0,20}|[a-z_]{1,20})"
# Other flags of `erl`, such as -setcookie, -env and -APPLICATION, may carry anything.
_FLAG = (
    rf"(?:\+[A-Za-z]{{1,12}}[\d:]{{0,12}}(?: +{_FLAG_ARGUMENT})?"
    rf"|-(?:smp|mode|emu_type|emu_flavor|proto_dist|kernel +[a-z_]+) +{_FLAG_ARGUMENT}"
    r"|-(?:noshell|noinput|hidden))"
)
_VM_FLAGS = re.compile(rf"{_FLAG}(?: +{_FLAG})*")
_NAMES_FLAGS = re.compile(r"(?:flags?|opts|options|args)$", re.IGNORECASE)

_SHORTEST_UNMISTAKABLE = 8
_SHORTEST_SECRET = 6  # Under a name that sounds secret, we would rather mask too much.
_WORD = re.compile(r"[A-Za-z][a-z]{0,19}|[A-Z]{1,20}")
_PART = r"(?:[a-z]{1,20}\d{0,3}|\d{1,4})"
_NAME_IN_CODE = re.compile(rf"{_PART}(?:[_.:/]{_PART}){{0,8}}|OTP-[\d.]+")
_PATH = re.compile(r"(?:~|\.{1,2})?(?:/[\w.-]+){2,}/?|(?:~|\.{0,2})/[a-z_.-]*")
_KEY_IN_PATH = re.compile(r"[A-Za-z\d]{16}")  # As in the address of a webhook.


def is_harmless(name: str, value: str) -> bool:
    """Numbers, switches, VM flags and a few usual words are, unless they stand for a password."""
    value = value.strip()
    if value.lower() in _SWITCHES:
        return True
    if sounds_secret(name) and _ENDS_IN_SECRET_WORD.search(_plain(name)):
        return False
    if _NUMBERS.fullmatch(value) or value.lower() in _USUAL_WORDS:
        return True
    # A password may begin with a plus, so one word alone counts only in a variable for flags.
    return bool(_VM_FLAGS.fullmatch(value) and (" " in value or _NAMES_FLAGS.search(name)))


def sounds_secret(name: str) -> bool:
    return bool(_HAS_SECRET_WORD.search(plain := _plain(name)) and not _INNOCENT.search(plain))


def is_unmistakable(value: str, *, is_secret: bool) -> bool:
    """Whether text that holds the value must have got it from the variable, and not by chance."""
    shortest = _SHORTEST_SECRET if is_secret else _SHORTEST_UNMISTAKABLE
    if len(value) < shortest or value.isdigit() or _WORD.fullmatch(value):
        return False
    return is_secret or not (_NAME_IN_CODE.fullmatch(value) or is_path(value))


def is_path(value: str) -> bool:
    return bool(_PATH.fullmatch(value) and not _KEY_IN_PATH.search(value))


def _plain(name: str) -> str:
    """apiKey becomes api_key."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
