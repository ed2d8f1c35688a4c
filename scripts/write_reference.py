"""Write docs/reference.md from the commands' options and the docstrings: `python scripts/write_reference.py`."""

import inspect
import re
from pathlib import Path

from typer.main import get_command

import posteriori
from posteriori.cli import app

HEAD = """# Reference

`scripts/write_reference.py` writes this page from the commands' options and the docstrings.

## Commands

`posteriori --version` prints the version, and `--help` on any command gives examples.
"""


def cell(text):
    return " ".join(text.split()).replace("|", "&#124;")


def spelling(parameter):
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`"
    names = ", ".join(f"`{name}`" for name in parameter.opts + parameter.secondary_opts)
    return f"{names} {cell(parameter.metavar or '')}".strip()


def commands():
    """Each option is explained once, where it first has that meaning."""
    explained = {}
    group = get_command(app)
    for name in group.list_commands(None):
        command = group.commands[name]
        yield f"### posteriori {name}\n\n{inspect.getdoc(command.callback).splitlines()[0]}\n"
        rows, shared = [], {}
        for each in command.params:
            home = explained.setdefault((spelling(each), each.help), name)
            if home == name or each.required:
                rows.append(f"| {spelling(each)} | {cell(each.help)}{' Required.' * each.required} |")
            else:
                shared.setdefault(home, []).append(f"`{each.opts[0]}`")
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows, ""])
        for home, options in shared.items():
            yield f"As for [`{home}`](#posteriori-{home}): {', '.join(options)}.\n"


def call(name, thing):
    """The name with its parameters and their plain defaults, without annotations."""
    if inspect.isclass(thing) and (issubclass(thing, Exception) or inspect.isabstract(thing)):
        return f"`{name}`"
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self"
    ]
    return f"`{name}{re.sub(r'=<[^>]*>', '=...', str(inspect.Signature(bare)))}`"


def prose(thing):
    """A NumPy-style docstring as Markdown."""
    summary, *rest = re.split(r"^(\w+)\n-+\n", inspect.getdoc(thing), flags=re.M)
    parts = [summary.strip()]
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        if heading == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
            continue
        entries = re.findall(r"^(\S.*?)(?: : .*)?$((?:\n {4}.*)*)", body, re.M)
        lines = [f"- `{name}`" + (f": {' '.join(text.split())}" if text else "") for name, text in entries]
        parts.append("\n".join([f"{heading}:\n", *lines]))
    return "\n\n".join(parts)


def brief(name, thing):
    return f"| {call(name, thing)} | {cell(inspect.getdoc(thing).split(chr(10) * 2)[0])} |"


def library():
    yield "## Python\n\nAll are in the package `posteriori`. The estimators also have scikit-learn's usual methods.\n"
    for name in sorted(set(dir(posteriori)) - {"plots"}, key=lambda name: (name[0].isupper(), name)):
        thing = getattr(posteriori, name)
        yield f"### {name}\n\n{call(name, thing)}\n\n{prose(thing)}\n"
        own = [(key, getattr(thing, key, None)) for key in vars(thing) if not key.startswith(("_", "set_"))]
        rows = [brief(key, each) for key, each in own if callable(each) and each.__doc__]
        if rows:
            yield "\n".join(["| Method | Meaning |", "|---|---|", *rows, ""])
    plots = posteriori.plots
    yield f"### plots\n\n{prose(plots)}\n\n| Function | Meaning |\n|---|---|"
    yield from (brief(name, getattr(plots, name)) for name in plots.__all__)


if __name__ == "__main__":
    page = Path(__file__).parents[1] / "docs" / "reference.md"
    page.write_text("\n".join([HEAD, *commands(), *library(), ""]), encoding="utf-8")
