"""An audit of a labelling project as one HTML page."""

from crowdframe.report.page import write_report

__all__ = ["write_report"]
