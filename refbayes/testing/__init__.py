"""Verdicts on other people's samplers and distribution libraries."""

from refbayes.testing.verdict import Verdict

__all__ = ["Verdict"]
