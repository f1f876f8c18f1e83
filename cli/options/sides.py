"""The sides of a comparison as they are typed: 'conda:22.3.4 +Muacul 0 drains=8'."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...bisect.experiments.compare import Variant
from ...host.errors import UsageError
from .values import at_home, words

SIDE_LIMIT = 26

_SETTING = re.compile(r"(?:(env|param):)?([A-Za-z_][\w.-]*)=(.*)", re.DOTALL)
_HINT = "quote each side whole, as in: compare conda:27 'conda:27 +Muacul 0'"


def parse_sides(typed: Sequence[str]) -> list[Variant]:
    if not 2 <= len(typed) <= SIDE_LIMIT:
        raise UsageError(f"compare takes 2 to {SIDE_LIMIT} sides, not {len(typed)}", hint=_HINT)
    variants: list[Variant] = []
    for text in typed:
        variants.append(_parse(text, variants[-1].runtime if variants else None))
    return variants


def _parse(text: str, previous: str | None) -> Variant:
    try:
        parts = [text] if Path(at_home(text), "bin/erl").exists() else list(words(text))
    except (ValueError, OSError) as error:
        raise UsageError(str(error), hint=_HINT) from error
    runtime = parts.pop(0) if not _modifies(parts[0]) else previous
    if not runtime:
        raise UsageError(f"the side {text!r} must begin with a runtime", hint=_HINT)
    flags: list[str] = []
    env, parameters, patches = {}, {}, []
    shown = [runtime]
    for part in parts:
        if part.startswith("patch:"):
            patches.append(_patch(part.removeprefix("patch:")))
        elif setting := _SETTING.fullmatch(part):
            kind, name, value = setting.groups()
            # An overridden value may be a secret, and the redactor never learns of it.
            shown[1:] = [s for s in shown[1:] if not s.startswith(part[: setting.start(3)])]
            if kind == "env" or (not kind and name.isupper()):
                env[name] = value
            else:
                parameters[name] = value
        elif flags or part.startswith(("+", "-")):
            flags.append(part)
        else:
            raise UsageError(
                f"in the side {text!r}, {part!r} is no VM flag, name=value or patch:FILE",
                hint="`otp-bisect compare --help` has examples",
            )
        shown.append(part)
    return Variant(runtime, " ".join(shown), tuple(flags), env, parameters, tuple(patches))


def _modifies(word: str) -> bool:
    return word.startswith(("+", "-", "patch:")) or bool(_SETTING.fullmatch(word))


def _patch(name: str) -> Path:
    if not (path := Path(at_home(name))).is_file():
        raise UsageError(f"the patch {name} does not exist")
    return path.absolute()
