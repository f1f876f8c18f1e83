"""Cache keys."""

import hashlib
import json

from ...host.machine import architecture


def cache_key(*parts: object) -> str:
    text = json.dumps([architecture(), *parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]
