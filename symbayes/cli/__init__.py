"""The command line. Each command is a module with `add_arguments` and `run`, and imports SymPy only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from symbayes.errors import InputError

COMMANDS = ("check",)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="symbayes", description="Symbolic Bayesian derivations.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"symbayes.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments)
    except InputError as error:
        print(f"symbayes: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
