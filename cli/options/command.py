"""Commands whose help is grouped and has examples, and whose options can stand in a file."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import click
from click.core import ParameterSource

Options = dict[str, Any]


class Option(click.Option):
    """An option under a heading of the help."""

    def __init__(
        self, names: str, help: str, *, section: str = "Options", in_file: bool = True, **more: Any
    ) -> None:
        super().__init__(names.split(), help=help, **more)
        self.section = section
        self.in_file = in_file

    @property
    def key(self) -> str:
        """Its name in otp-bisect.toml: the long name without the dashes."""
        return next(name for name in self.opts if name.startswith("--"))[2:]

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        names = ", ".join(self.opts)
        if self.secondary_opts:
            names = names.replace("--", "--[no-]")
        if not self.is_flag:
            names += f" {self.make_metavar(ctx).strip('[]')}"
        default = f"  [default: {self.default}]" if self.show_default else ""
        return names, f"{self.help}{default}"


class Command(click.Command):
    def __init__(self, name: str, examples: Sequence[tuple[str, str]], **more: Any) -> None:
        super().__init__(name, **more)
        self.examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(self.examples, formatter)
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        for section, members in groupby(options, key=lambda o: getattr(o, "section", "Options")):
            with formatter.section(section):
                rows = filter(None, (option.get_help_record(ctx) for option in members))
                padded = [(f"{names:<25}", help) for names, help in rows]
                formatter.write_dl(padded, col_max=25)

    def invoke(self, ctx: click.Context) -> Any:
        if "config" in ctx.params:
            from .configuration import apply_configuration

            apply_configuration(ctx)
        return super().invoke(ctx)


def command(
    name: str, params: Sequence[click.Parameter], *examples: tuple[str, str]
) -> Callable[[Callable[[Options], int]], Command]:
    """Make a command of a function that takes the options and gives the exit status."""

    def make(function: Callable[[Options], int]) -> Command:
        return Command(
            name,
            examples,
            params=list(params),
            help=function.__doc__,
            callback=lambda **options: function(options),
        )

    return make


def write_examples(examples: Sequence[tuple[str, str]], formatter: click.HelpFormatter) -> None:
    with formatter.section("Examples"):
        for purpose, arguments in examples:
            formatter.write(f"  # {purpose}\n  otp-bisect {arguments}\n")


def is_chosen(ctx: click.Context, name: str) -> bool:
    """Whether the user set this option in any way."""
    return ctx.get_parameter_source(name) not in (None, ParameterSource.DEFAULT)


def is_typed(ctx: click.Context, name: str) -> bool:
    return ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
