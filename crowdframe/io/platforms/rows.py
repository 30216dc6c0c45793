"""Reading the exports that are tables, whatever a spreadsheet did to the case of their headers."""

from collections.abc import Iterable, Mapping
from typing import Any

from crowdframe._messages import listing


class Columns:
    """A header, for looking up a row's cells."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._by_key = {_key(name): name for name in self.names}

    def has(self, *names: str) -> bool:
        return all(_key(name) in self._by_key for name in names)

    def find(self, *names: str) -> str:
        """Give the first of these columns that is there, as the file spells it."""
        for name in names:
            if name in self.names or self.has(name):
                return name if name in self.names else self._by_key[_key(name)]
        raise LookupError(f"it has no column {names[0]!r}, only {listing(self.names, 40)}")

    def optional(self, *names: str) -> str:
        """As ``find``, but "" where none is there, which no row has a cell for."""
        return next((self.find(name) for name in names if self.has(name)), "")

    def under(self, prefix: str) -> dict[str, str]:
        """Map what follows a prefix, such as ``Answer.``, to the column's full name."""
        fitting = [name for name in self.names if name.lower().startswith(prefix.lower())]
        return {name[len(prefix) :].strip(): name for name in fitting}


def _key(name: str) -> str:
    return name.lower().replace(" ", "").replace("_", "")


def status_cause(status: Any, causes: Mapping[str, str | None]) -> str | None:
    """Say why a status does not count. An unknown status is an error."""
    if not status:
        return None
    if str(status).strip().lower() not in causes:
        raise LookupError(f"its status {status!r} is none of {listing(causes)}")
    return causes[str(status).strip().lower()]
