"""Find the credentials that a text spells out, by their form or by the words before them."""

import re
from collections.abc import Iterator
from functools import cache

from ....workloads.define.variables import is_harmless, is_path, sounds_secret

Span = tuple[int, int]

# A stored command is quoted for the shell, where a single quote becomes '"'"'.
_QUOTE = r"""(?:'"'"'|\\?"|')"""
_BARE = r"""[^\s'"`&;\\]"""
_QUOTED = rf"(?:<<)?(?P<quote>{_QUOTE})(?P<quoted>(?:\\.|[^\\\n]){{0,4000}}?)(?P=quote)"
_NAME = r"(?<![\w-])(?P<name>[\w-]{1,80})"

_VALUE = re.compile(rf"{_QUOTED}|(?:\\?\")?(?P<bare>{_BARE}+)")
_QUOTED_VALUE = re.compile(_QUOTED)
_JSON_VALUE = re.compile(rf"{_QUOTED}|(?P<bare>\d+)")
_HEADER_VALUE = re.compile(rf"{_QUOTED}|(?i:basic|bearer|digest|token) +(?P<bare>{_BARE}+)")
_REST_OF_LINE = re.compile(r"""(?P<bare>[^\n'"`\\]+)""")
_VARIABLE = re.compile(r"\$[A-Z_][A-Z\d_]*|\$\{\w+\}|\$\(.*")

# What stands before a credential, and the credential's form. A `name` has to sound secret.
_LEADS = [
    (re.compile(lead), value)
    for lead, value in [
        (rf"{_NAME}=(?![=>])", _VALUE),  # TOKEN=x, --token=x, ?token=x
        (rf"{_NAME}{_QUOTE}?(?:>>)? *(?:=>?|:) *", _QUOTED_VALUE),  # "token":"x", token => "x"
        (rf'{_NAME}\\?": *', _JSON_VALUE),
        (rf"\{{(?:<<\")?{_NAME}(?:\">>)?, *", _QUOTED_VALUE),  # {token, "x"}
        (rf"(?i){_NAME}(?<!authorization): +", _VALUE),  # X-Api-Key: x
        (r"(?<![\w-])(?P<name>\w{1,20}-[\w-]{1,60}):(?=[^\s:])", _VALUE),  # X-Api-Key:x
        (rf"(?i)authorization: *(?!(?:basic|bearer|digest|token) )(?={_BARE})", _REST_OF_LINE),
        (r"(?i)authorization: *", _HEADER_VALUE),
        (r"(?i)\bcookie: *(?=[\w.-]+=)", _REST_OF_LINE),
        (r"\bBearer +", _VALUE),
        (rf"\bcurl (?:[^\n|&]{{0,400}}? )?-b *(?={_QUOTE}?[\w.-]+=)", _VALUE),  # Cookies.
        (r"(?<![\w-])--(?!no-)(?P<name>[\w-]{1,80}) +(?!-)", _VALUE),  # --token x
        (r"(?<![\w-])-setcookie +", _VALUE),
        (r"(?<![\w-])-(?!run )[a-z]\w{2,40} +(?P<name>\w{1,80}) +(?![-+])", _VALUE),  # -app token x
        (r"\b(?:mysql|mariadb)\w{0,8} (?:[^\n;|&]{0,200}? )?-p", _VALUE),
        (r"\b(?:sshpass +-p|redis-cli (?:[^\n;|&]{0,200}? )?-a) *", _VALUE),
    ]
]
_USER_OPTION = re.compile(r"(?<![\w-])(?:-[sSfLkv]{0,5}[uU] *|--(?:proxy-)?user[ =]+)")
_USER_IN_URL = re.compile(r"(?<=://)(?!git@)([^/\s'\"]+)@")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(.+?)(?:-----END|\Z)", re.DOTALL
)
_VAGUE_NAMES = frozenset({"key", "pass", "auth", "pat", "pin", "sig", "signature"})
_REST_OF_TOKEN = re.compile(r"[\w-]*")
_SHORTEST_TOKEN = 10
_PIECE = 2000


def find_credentials(text: str) -> Iterator[Span]:
    for start, end in (*_after_leads(text), *_after_users(text), *_by_library(text)):
        if start < end and not _VARIABLE.fullmatch(text, start, end):
            yield start, end
    yield from (found.span(1) for found in _PRIVATE_KEY.finditer(text))


def _after_leads(text: str) -> Iterator[Span]:
    for pattern, value_pattern in _LEADS:
        done = 0
        for lead in pattern.finditer(text):
            name = lead.groupdict().get("name", "password")
            name = "password" if name.lower() == "pwd" else name  # As ODBC calls it.
            if lead.start() < done or not sounds_secret(name) or _is_ordinary_word(name, lead):
                continue
            if found := value_pattern.match(text, lead.end()):
                start, done = _span_of(found)
                if _may_be_secret(name, text[start:done]):
                    yield start, done


def _is_ordinary_word(name: str, lead: re.Match[str]) -> bool:
    """As in "bad key: name" and #item{key=Key}, and not as in ?key=x, KEY=x and --key x."""
    if name.lstrip("-") == "build-key":  # Our own option, which only names a build.
        return True
    if name.lower() not in _VAGUE_NAMES or lead[0].startswith("-"):
        return False
    in_address = lead.string.endswith(("?", "&"), 0, lead.start())
    return not (lead[0].endswith("=") and (in_address or name.isupper() or name == "pass"))


def _may_be_secret(name: str, value: str) -> bool:
    # The brackets are those of "(using password: YES)" and of --pattern 'token: (...)'.
    return not (value.startswith("(") or is_harmless(name, value.rstrip("),")) or is_path(value))


def _after_users(text: str) -> Iterator[Span]:
    """The password of `curl -u user:password`, and all before the @ of a URL."""
    for option in _USER_OPTION.finditer(text):
        if found := _VALUE.match(text, option.end()):
            start, end = _span_of(found)
            user, colon, password = text[start:end].partition(":")
            if colon and not user.isdigit() and not password.startswith("//"):
                yield end - len(password), end
    for found in _USER_IN_URL.finditer(text):
        if not _VARIABLE.fullmatch(password := found[1].split(":", 1)[-1]):
            yield found.span(1)
            yield found.end(1) - len(password), found.end(1)


def _span_of(value: re.Match[str]) -> Span:
    return value.span("bare" if value.groupdict().get("bare") else "quoted")


def _by_library(text: str) -> Iterator[Span]:
    if len(text) < _SHORTEST_TOKEN:
        return
    tokens, keywords = _library_patterns()
    for pattern, group in keywords.items():
        for found in _matches(pattern, text):
            if _may_be_secret(re.split(r"\W", found[0])[0], found[group]):
                yield found.span(group)
    for pattern in tokens:
        for found in _matches(pattern, text):
            # A group is either the token within its context, or only the token's prefix.
            group = max(range(pattern.groups + 1), key=lambda n: n and len(found[n] or ""))
            group = group if len(found[group]) >= _SHORTEST_TOKEN else 0
            token = found[group].strip(' \t\n=:"')
            start = text.index(token, found.start(group))
            # Some patterns stop early, as that of a JWT does before its signature.
            rest = _REST_OF_TOKEN.match(text, start + len(token))
            yield start, rest.end() if rest else start + len(token)


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """In overlapping pieces, since some of the library's patterns take quadratic time."""
    for start in range(0, len(text), _PIECE):
        found = pattern.finditer(text, start, start + 2 * _PIECE)
        yield from (match for match in found if match.start() < start + _PIECE)


@cache
def _library_patterns() -> tuple[list[re.Pattern[str]], dict[re.Pattern[str], int]]:
    """Those of detect-secrets. Its scanner is never run, since that may ask a token's issuer."""
    # Imported late, since it loads `requests`, which commands that store nothing need not wait for.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins import keyword

    # These take honest text along or leave a key's body, and the patterns above do their work.
    # The detectors of entropy, to which every commit id is a secret, have no `denylist`.
    unused = ("BasicAuthDetector", "IPPublicDetector", "NpmDetector", "PrivateKeyDetector")
    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    tokens = [
        pattern
        for detector in detectors.values()
        if detector.__name__ not in unused
        for pattern in getattr(detector, "denylist", ())
    ]
    assignments = (
        keyword.FOLLOWED_BY_COLON_QUOTES_REQUIRED_REGEX,
        keyword.FOLLOWED_BY_EQUAL_SIGNS_QUOTES_REQUIRED_REGEX,
        keyword.FOLLOWED_BY_ARROW_FUNCTION_SIGN_QUOTES_REQUIRED_REGEX,
    )
    groups = keyword.QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP
    return tokens, {pattern: groups[pattern] for pattern in assignments}
