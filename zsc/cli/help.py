"""Help that says what to type after an option, where Typer's would show a Python type."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

_WORDS = {"path": "PATH", "int": "N", "float": "NUMBER", "str": "TEXT"}


def _name_values(parameters: list[Any], context: Any) -> None:
    for parameter in parameters:
        if hasattr(parameter, "display_type_rich"):  # older Typers show neither fault
            name = _value_name(parameter, context)
            parameter.display_type_rich = lambda ctx, name=name: name


def _value_name(parameter: Any, context: Any) -> str | None:
    if parameter.param_type_name == "argument" or parameter.is_flag:
        return None
    shown = parameter.display_type(context)  # such as <list[Path]> or <int range>
    words = (word for kind, word in _WORDS.items() if kind in shown.lower())
    return parameter.metavar or next(words, shown)


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _name_values(self.get_params(ctx), ctx)
        super().format_help(ctx, formatter)


class Group(TyperGroup):
    """The class of the `zsc` command itself."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _name_values(self.get_params(ctx), ctx)
        super().format_help(ctx, formatter)


def with_plain_help(app: typer.Typer) -> typer.Typer:
    """Give every command of an app such help."""
    for command in app.registered_commands:
        command.cls = _Command
    return app
