"""What the scripts share: their rounds, and how their parts are named on the command line."""

import os
import sys

QUICK = bool(os.environ.get("BENCH_QUICK"))
ROUNDS = 1 if QUICK else 7


def run(*parts):
    """Those that the arguments name, or else all."""
    named = {part.__name__.rstrip("_"): part for part in parts}
    for name in set(sys.argv[1:]) - named.keys():
        sys.exit(f"there is no part {name}; choose from {', '.join(named)}")
    for name in sys.argv[1:] or named:
        named[name]()
