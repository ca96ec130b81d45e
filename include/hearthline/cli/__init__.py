"""The `hearthline` command. Each command imports what it needs when it runs, to start quickly."""

import sys
from importlib import import_module

import typer

from hearthline.cli.options import Home
from hearthline.cli.trial import trial
from hearthline.errors import Refusal, Unreachable

# Each is a module of this package that holds a function of the same name.
COMMANDS = (
    "run", "up", "check", "status", "sql", "explain", "report", "compare", "withdraw", "erase",
    "export", "index", "infer", "simulate",
)  # fmt: skip


def _hearthline(home: Home = None) -> None:
    """Find households and income categories in a mobile operator's monthly extracts."""


def main() -> None:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_hearthline)
    for name in COMMANDS:
        app.command()(getattr(import_module(f"hearthline.cli.{name}"), name))
    app.command("try")(trial)
    try:
        app()
    except (Refusal, Unreachable) as refusal:
        print(f"hearthline: {refusal}", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        from hearthline.lifecycle.causes import full_disk

        if message := full_disk(error):
            sys.exit(f"hearthline: {message}")
        raise
