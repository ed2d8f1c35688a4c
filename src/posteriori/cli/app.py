"""The Typer application, and how a function becomes one of its commands."""

import json
from collections import Counter
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from posteriori import __version__
from posteriori.cli import options
from posteriori.cli.panels import grouped
from posteriori.cli.streams import output_is_saved_apart
from posteriori.errors import InputError, printable

ORDER = (
    "demo",
    "studio",
    "train",
    "cluster",
)  # of the first commands in the help, whichever file registers them


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*ORDER, *super().list_commands(ctx)]))


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"posteriori {__version__}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")]


@app.callback()
def _about(version: Version = False) -> None:
    """Classify pixels and table rows by Bayes decision theory.

    \b
    Example:
      posteriori train B*.tif --labels fields.gpkg -o model.json
      posteriori classify model.json B*.tif -o map.tif
    """


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer's own panels need Rich, which would triple the time that the help takes."""
        shown = {each.name or "": each for each in self.get_params(ctx)}
        arguments = [name for name, each in shown.items() if each.param_type_name == "argument"]
        rows = {name: each.get_help_record(ctx) for name, each in shown.items()}
        rows |= {name: (shown[name].metavar or "", shown[name].help) for name in arguments}  # type: ignore[attr-defined]
        panels = grouped(self.name or "", [name for name in shown if name not in arguments])
        for title, names in ({"Arguments": arguments} | panels).items():
            with formatter.section(title):
                formatter.write_dl([rows[name] for name in names])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return [*(each.metavar or "" for each in arguments), "[OPTIONS]"]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option, of which the parser would silently keep the last."""
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option, count in Counter(given).items():
            switch = getattr(option, "is_flag", False) and not option.secondary_opts  # which loses nothing
            if count > 1 and not (option.multiple or switch):
                raise InputError(
                    f"{option.opts[-1]} is given {count} times, and takes one value. Give it once."
                )
        return super().parse_args(ctx, args)


def command(**parameters: options.Parameter) -> Callable[[Any], Any]:
    """Make a function of keyword arguments a command. Typer reads the options from its signature."""

    def register(function: Any) -> Any:
        function.__signature__ = Signature(
            Parameter(name, Parameter.KEYWORD_ONLY, default=details, annotation=kind)  # type: ignore[arg-type]
            for name, (kind, details) in parameters.items()
        )
        return app.command(cls=_Command)(function)

    return register


def summary_of(model: Any) -> dict[str, Any]:
    from posteriori.commands.inspect import summarize  # which loads NumPy, and --help does without

    return summarize(model)


def summary_to_show(model: Any, as_json: bool) -> dict[str, Any]:
    """Without the warnings, where standard error is about to show them beside it."""
    return summary_of(model) | ({} if as_json or output_is_saved_apart() else {"warnings": []})


def tell_written(options: dict[str, Any], names: str, as_json: bool, opening: str = "Wrote") -> None:
    """Name the files of some options."""
    paths = dict.fromkeys(str(options[name]) for name in names.split() if options[name] is not None)
    if paths and not as_json:
        print(f"{opening} {printable(', '.join(paths))}.")


def show(result: dict[str, Any], as_text: Callable[[dict[str, Any]], str], as_json: bool) -> None:
    print(json.dumps(result, indent=2) if as_json else as_text(result))
