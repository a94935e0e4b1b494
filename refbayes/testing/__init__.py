"""Verdicts on other implementations."""
