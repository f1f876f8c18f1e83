"""The JSON Schema of result.json, as docs/result.schema.json publishes it."""

import json

from ...bisect.store.result import Result


def result_schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Result.model_json_schema(), indent=2, ensure_ascii=False) + "\n"
