"""Lets several commands take the same options, which are written once as a function's parameters."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

Command = Callable[..., None]


def sharing(group: Callable[..., object]) -> Callable[[Command], Command]:
    """Gives a command the group's options. The group's result becomes the command's first argument."""
    shared = parameters_of(group)

    def extend(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(group(**{name: given.pop(name) for name in shared}), **given)

        own = list(parameters_of(command).values())[1:]
        return with_parameters(run, [*own, *shared.values()])

    return extend


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name a class that is imported late."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def with_parameters(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Shows Typer these parameters in place of the command's own."""
    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
