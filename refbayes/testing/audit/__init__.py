"""Audits of distribution libraries: a search for floats that are further off than they need be."""

from refbayes.testing.audit.report import Report
from refbayes.testing.audit.sweep import audit

__all__ = ["Report", "audit"]
