"""The `zsc` command. Commands import what they need when called, so that help is instant."""

import atexit
import gc
import sys

import typer

from zsc import deadline
from zsc.cli import analyze, ask, experiment, sweep, zero
from zsc.cli.help import Group, with_plain_help
from zsc.errors import OutOfTime, ZscError

app = typer.Typer(
    help="Fast, many-seed experiments on number sense in neural networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    cls=Group,
)
for module in (sweep, ask, analyze, experiment, zero):
    app.add_typer(with_plain_help(module.app))


def _exit_quickly() -> None:
    """Without collecting JAX's many objects. PyTorch's would then be reported as leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    """Run the command line; a problem the user can fix is one line and exit status 1."""
    atexit.register(_exit_quickly)
    try:
        with deadline.limit():  # every command saves and stops on SIGTERM
            app(prog_name="zsc")
    except OutOfTime as stop:
        print(stop, file=sys.stderr)
        sys.exit(deadline.EXIT_STATUS)
    except MemoryError as error:
        sys.exit(f"error: out of memory. {error}".strip())
    except (ZscError, OSError) as error:
        sys.exit(f"error: {error}")
