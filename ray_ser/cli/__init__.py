"""The `ray-ser` command."""

import sys

import typer

from ray_ser.batch.stopping import stopping_on_sigterm
from ray_ser.cli import analyse, score, train
from ray_ser.cli.config_file import with_config
from ray_ser.cli.terminal import escape_output
from ray_ser.errors import RaySerError

app = typer.Typer(
    help="Label the emotion in call-center recordings.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Typer's own tracebacks print local variables, which can hold a transcript.
    pretty_exceptions_enable=False,
)
for command in (*score.COMMANDS, *train.COMMANDS, *analyse.COMMANDS):
    app.command()(with_config(command))


def main() -> None:
    escape_output()
    try:
        with stopping_on_sigterm():
            app(prog_name="ray-ser")
    except RaySerError as error:
        from ray_ser.inputs.recording import printable

        print(f"ray-ser: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
