"""Run a command, and print its wall seconds and peak megabytes.

A child's peak memory starts at the size of the process that forked it. Hence this bare go-between, which is
smaller than anything that it measures.
"""

import resource
import subprocess
import sys
from time import perf_counter

if __name__ == "__main__":
    start = perf_counter()
    # With its output captured, the command draws no progress bar.
    result = subprocess.run(sys.argv[1:], capture_output=True, text=True)
    seconds = perf_counter() - start
    if result.returncode:
        sys.exit(result.stderr or result.returncode)
    unit = 1 if sys.platform == "darwin" else 1024
    print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e6)
