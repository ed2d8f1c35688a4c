from pathlib import Path
from typing import Annotated

from typer import Argument

import posteriori
from posteriori.cli import options as o


def demo(
    folder: Annotated[Path, Argument(metavar="[FOLDER]", help="Where to work.")] = Path("posteriori-demo"),
    overwrite: o.Overwrite = False,
) -> None:
    """Run the whole job on a small real scene, offline.

    \b
    Example:
      posteriori demo my-first-map
    """
    posteriori.demo(folder, overwrite=overwrite)
