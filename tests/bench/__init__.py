"""Measures tenure beside its peers: see `tests/bench/run --help`."""
