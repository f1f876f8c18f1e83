"""From a stored JSON document to its model, or to a message that says why not."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from ...host.errors import UsageError
from ...host.model import Model

M = TypeVar("M", bound=Model)


def validated(model: type[M], stored: object, path: Path, newest: int, hint: str) -> M:
    """`newest` is the newest format that we read. `hint` says what to do about damage."""
    version = stored.get("format") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > newest:
        raise UsageError(
            f"{path} has the newer format {version}, and this otp-bisect reads format {newest}",
            hint="upgrade otp-bisect",
        )
    try:
        return model.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise UsageError(f"{path} is damaged at {place}: {first['msg']}", hint) from error
