"""Posteriori beside its peers, on generated data: `python -m benchmarks --help`."""
