"""Every public function is documented in full, in the NumPy style."""

import inspect
import re

import pytest

from tools.public_api import public_api

PUBLIC = {
    f"{module.__name__}.{name}": value
    for module, names in public_api()
    for name, value in names.items()
}


def sections(docstring):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def omissions(function):
    found, signature = sections(inspect.getdoc(function) or ""), inspect.signature(function)
    # An entry is `name : type` or `first, second : type`, and then an indented description.
    entries = re.findall(r"^([\w*][\w*, ]*?)(?: ?:.*)?\n +\S", found.get("Parameters", ""), re.M)
    documented = {name.strip(" *") for entry in entries for name in entry.split(",")}
    for name in signature.parameters:
        if name not in documented:
            yield f"parameter {name}"
    returns_something = signature.return_annotation not in (None, "None")
    if returns_something and not found.get("Returns", found.get("Yields", "")).strip():
        yield "Returns"
    if ">>>" not in found.get("Examples", ""):
        yield "Examples"


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_a_public_function_documents_its_parameters_its_result_and_an_example(name):
    assert list(omissions(PUBLIC[name])) == []


def test_omissions_are_found():
    def function(described, bare, missing) -> int:
        """Do something with ``missing``.

        Parameters
        ----------
        described : int
            Like missing.
        bare : int
        """

    assert list(omissions(function)) == [
        "parameter bare",
        "parameter missing",
        "Returns",
        "Examples",
    ]


def test_names_that_load_on_first_use_count_as_public():
    assert {"crowdframe.write_report", "crowdframe.noise.refine"} <= set(PUBLIC)
