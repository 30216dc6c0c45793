"""Drawing charts as SVG, so that the page has no script and fetches nothing."""

import json
import subprocess
import sys
from typing import Any

from crowdframe._messages import warn
from crowdframe.plot.style import ZERO_WIDTH_SPACE, Chart

_WIDTH = 400
_DRAW_IN_CHILD = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
import vl_convert
svg = vl_convert.vegalite_to_svg(sys.stdin.read(), allowed_base_urls=[])
sys.stdout.buffer.write(svg.encode())
"""


class Charts:
    """Draws the charts of one page.

    The JavaScript engine in vl-convert reserves far more address space than it uses, and aborts the
    whole process if that fails. So under a memory limit it runs in a child process.
    """

    def __init__(self) -> None:
        self.failed = False

    def svg(self, chart: Chart) -> str:
        """Draw a chart narrow enough for a phone, or give "". Vega escapes the text in it."""
        fitted = chart.properties(width=_WIDTH, autosize={"type": "fit-x", "contains": "padding"})
        spec = fitted.configure(font="Arial, sans-serif", view={"stroke": None}).to_dict()
        if _memory_is_limited():
            return self._in_child(spec).replace(ZERO_WIDTH_SPACE, "")
        import vl_convert

        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).replace(ZERO_WIDTH_SPACE, "")

    def _in_child(self, spec: dict[str, Any]) -> str:
        if self.failed:
            return ""
        command = [sys.executable, "-P", "-c", _DRAW_IN_CHILD]
        child = subprocess.run(
            command, input=json.dumps(spec).encode(), capture_output=True, check=False
        )
        if child.returncode == 0:
            return child.stdout.decode()
        self.failed = True
        warn(
            "The report has no charts: drawing them failed under this process's memory limit. "
            "To get them, run it without ulimit -v or ulimit -d."
        )
        return ""


def _memory_is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    kinds = resource.RLIMIT_AS, resource.RLIMIT_DATA
    return any(resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in kinds)
