"""SUMO's programs and packages, and what to do where they are missing."""

import contextlib
import importlib
import threading
from functools import cache
from pathlib import Path
from types import ModuleType

from madsim.errors import SimulatorError

SYSTEM_PACKAGES = "libatomic1 libgl1 libx11-6 libxext6 libxrender1"

_REDIRECTING = threading.Lock()


def with_advice(problem: str) -> str:
    if "shared object" in problem:
        return f"{problem}; on Debian or Ubuntu, mend it with: apt install {SYSTEM_PACKAGES}"
    packages = " ".join(
        f"'{name}==1.28.*'" for name in ("eclipse-sumo", "libsumo", "traci", "sumolib")
    )
    return f"{problem}; mend it with: pip install --force-reinstall {packages}"


def program(name: str) -> str:
    """One of the programs in SUMO's wheel."""
    return str(Path(imported("sumo").SUMO_HOME, "bin", name))


@cache
def imported(name: str) -> ModuleType:
    try:
        # libsumo warns of any pyarrow but its own Arrow's version, though each loads its own copy.
        with _REDIRECTING, contextlib.redirect_stdout(None):
            return importlib.import_module(name)
    except ImportError as error:
        raise SimulatorError(with_advice(f"cannot import {name}: {error}")) from None
