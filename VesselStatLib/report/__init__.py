"""HTML pages: one scan's report, and the index of a batch."""

from .scan_page import render_report

__all__ = ["render_report"]
