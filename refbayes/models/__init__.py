"""Posteriors with several parameters, on two shared engines."""

__all__: list[str] = []
