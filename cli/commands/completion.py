"""`completion`: the script with which a shell completes our commands."""

import click
from click.shell_completion import get_completion_class

from ..options.command import Options, command


@command(
    "completion",
    [click.Argument(["shell"], type=click.Choice(["bash", "zsh", "fish"]))],
    ("Add this file to your ~/.bashrc with `source`", "completion bash > ~/.otp-bisect.bash"),
    ("fish finds it by itself", "completion fish > ~/.config/fish/completions/otp-bisect.fish"),
)
def completion(options: Options) -> int:
    """Print a script for shell completion."""
    completer = get_completion_class(options["shell"])
    assert completer is not None
    program = click.get_current_context().find_root().command
    click.echo(completer(program, {}, "otp-bisect", "_OTP_BISECT_COMPLETE").source())
    return 0
