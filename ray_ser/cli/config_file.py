"""`--config FILE.toml`: option values from a file, for any command."""

import difflib
import functools
import inspect
import tomllib
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any

import typer

from ray_ser.cli.sharing import parameters_of, with_parameters
from ray_ser.errors import UsageError


def with_config(command: Callable[..., None]) -> Callable[..., None]:
    """The command with one more option, whose file supplies defaults for the others."""

    @functools.wraps(command)
    def run(*, config: str | None = None, **kwargs: Any) -> None:
        command(**kwargs)

    option = typer.Option(
        "--config",
        metavar="FILE.toml",
        help="Read options from a TOML file. The command line wins.",
        callback=_load_defaults,
        is_eager=True,
    )
    annotation = Annotated[str | None, option]
    config = inspect.Parameter("config", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
    return with_parameters(run, [*parameters_of(command).values(), config])


def _load_defaults(context: typer.Context, location: str | None) -> str | None:
    if location is None:
        return None
    try:
        context.default_map = _defaults(context, _read(location))
    except UsageError as error:
        raise UsageError(f"{location}: {error}") from None
    return location


def _read(location: str) -> dict[str, Any]:
    from ray_ser.storage.filesystem import read_bytes

    try:
        return tomllib.loads(read_bytes(location).decode("utf-8-sig"))
    except FileNotFoundError:
        raise UsageError("no such file") from None
    except UnicodeDecodeError:
        raise UsageError("not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"not valid TOML: {error}") from None


def _defaults(context: typer.Context, document: Mapping[str, Any]) -> dict[str, Any]:
    """Top-level keys serve every command that has the option; a [command] table overrides them."""
    commands = context.find_root().command.commands  # type: ignore[attr-defined]
    options = {name: _options(command) for name, command in commands.items()}
    tables = {key: value for key, value in document.items() if isinstance(value, dict)}
    shared = {key: value for key, value in document.items() if key not in tables}
    shared = _known(shared, {name for names in options.values() for name in names}, "option {}")
    by_command = {
        name: _known(table, options[name], f"option {{}} in [{name}]")
        for name, table in _known(tables, options, "command {}").items()
    }
    running = context.info_name or ""
    own = options[running]
    values = shared | by_command.get(running, {})
    return {own[key].name: _checked(context, own[key], key, values[key]) for key in values if key in own}


def _options(command: Any) -> dict[str, Any]:
    return {
        flag.removeprefix("--"): parameter
        for parameter in command.params
        for flag in parameter.opts
        if flag.startswith("--") and flag != "--config"
    }


def _known(table: Mapping[str, Any], names: Collection[str], what: str) -> dict[str, Any]:
    """The table with its keys spelled as on the command line."""
    result = {}
    for key, value in table.items():
        name = key.lower().replace("_", "-").removeprefix("--")
        if name not in names:
            close = difflib.get_close_matches(name, names, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(sorted(names))}"
            raise UsageError(f"unknown {what.format(repr(key))}; {hint}")
        if name in result:
            raise UsageError(f"{what.format(repr(name))} is set twice")
        result[name] = value
    return result


def _checked(context: typer.Context, option: Any, key: str, value: Any) -> Any:
    """The value as the command line would give it, so that both go through the same checks."""
    items = value if option.multiple and isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise UsageError(f"{key} takes a single value, not {value!r}")
    if isinstance(value, bool) and not option.is_flag:
        raise UsageError(f"{key} takes a value, not true or false")
    text = [str(item) for item in items] if option.multiple else str(value)
    try:
        checked = option.process_value(context, text)
    except typer.BadParameter as error:
        cause = " ".join(error.message.removeprefix("Value error,").split())
        raise UsageError(f"wrong value for {key}: {cause}") from None
    return checked if option.is_flag else text
