import posteriori
from posteriori.cli import options as o
from posteriori.report.text import describe


def inspect(model: o.ModelPath, as_json: o.Json = False) -> None:
    """Show what a model holds and how it was trained.

    \b
    Example:
      posteriori inspect model.json
    """
    o.show(posteriori.inspect(model), describe, as_json)
