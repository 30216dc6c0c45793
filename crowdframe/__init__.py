"""True labels, honest confidence and worker quality from noisy crowd labels."""

import importlib
from typing import Any

__version__ = "0.1.0"
_HOMES = (
    "errors", "tables.rules", "tables.responses", "tables.dataset", "tables.wide",
    "tables.sampling", "io", "inference", "analysis", "analysis.calibration", "report",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in ("simulate", "learn", "noise", "plot", "distributed"):
        return importlib.import_module(f"crowdframe.{name}")
    for home in () if name.startswith("_") else _HOMES:
        try:
            found = getattr(importlib.import_module(f"crowdframe.{home}"), name)
        except (ModuleNotFoundError, AttributeError):
            continue
        if not isinstance(found, type(importlib)):
            return found
    raise AttributeError(f"module 'crowdframe' has no attribute {name!r}")
