"""An option of a command, and whether the user set it."""

from typing import Any

import click
from click.core import ParameterSource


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


def is_chosen(ctx: click.Context, name: str) -> bool:
    """Whether the user set this option in any way."""
    return ctx.get_parameter_source(name) not in (None, ParameterSource.DEFAULT)


def is_typed(ctx: click.Context, name: str) -> bool:
    return ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
