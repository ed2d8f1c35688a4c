"""Commands that the product prints, as this system's shell reads them."""

import json
import subprocess
import sys


def arguments_of(command):
    """The words that follow `posteriori`."""
    echo = f'"{sys.executable}" -I -S -c "import json, sys; print(json.dumps(sys.argv[2:]))" {command}'
    return json.loads(subprocess.check_output(echo, shell=True))
