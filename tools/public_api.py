"""Find the public names, for the API reference and for the tests that check them."""

import inspect
from collections.abc import Iterator
from types import ModuleType

import crowdframe


def _exports(module: ModuleType) -> dict[str, object]:
    names = set(module.__all__)
    if module is crowdframe:
        # What loads on first use is only in dir(), so that `import *` needs no extra.
        names |= {name for name in dir(module) if not name.startswith("_")}
    functions_first = sorted(names, key=lambda name: (name[0].isupper(), name))
    return {name: getattr(module, name) for name in functions_first}


def public_api(module: ModuleType = crowdframe) -> Iterator[tuple[ModuleType, dict[str, object]]]:
    """Yield a module and then each of its public subpackages, with the objects that it exports."""
    exports = _exports(module)
    yield module, {name: value for name, value in exports.items() if not inspect.ismodule(value)}
    for value in exports.values():
        if inspect.ismodule(value) and hasattr(value, "__all__"):
            yield from public_api(value)
