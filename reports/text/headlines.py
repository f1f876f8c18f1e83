"""The first lines of every output: a short headline, and what it rests on."""

from dataclasses import replace

from ...bisect.store.result import Result
from .caveats import caveats
from .comparisons import comparison_statement
from .hunts import hunt_statement
from .labels import resolved_names
from .nights import night_statement
from .statement import Statement
from .strings import one_line
from .sweeps import sweep_statement
from .verdicts import status, worse_besides


def headline(result: Result) -> str:
    """One or two short sentences, with one number each."""
    statement = _statement(result)
    return one_line(" ".join([statement.answer, *statement.additions[:1]]))


def basis(result: Result) -> list[str]:
    """The lines right under the headline. No output may show the headline without them."""
    statement = _statement(result)
    figures = " ".join([*statement.figures, *statement.additions[1:]])
    lines = [figures, *caveats(result, figures), resolved_names(result)]
    return [line for line in map(one_line, lines) if line]


def _statement(result: Result) -> Statement:
    statement = {
        "run": hunt_statement,
        "compare": comparison_statement,
        "sweep": sweep_statement,
        "nightly": night_statement,
    }[result.kind](result)
    additions = [addition for addition in statement.additions if addition]
    # Someone who reads no further than an all-clear must still learn this.
    if status(result)[1] != "worse" and (others := worse_besides(result, "clearly worse")):
        additions.insert(0, f"But {others}.")
    return replace(statement, additions=additions)
