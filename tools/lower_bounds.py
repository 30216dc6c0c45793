"""Print pip constraints that pin each `name>=version` of pyproject.toml to that version."""

import re
import tomllib
from itertools import chain
from pathlib import Path

settings = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
project = settings["project"]
for requirement in chain(
    project["dependencies"],
    *project["optional-dependencies"].values(),
    settings["dependency-groups"]["test"],
):
    if bound := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
