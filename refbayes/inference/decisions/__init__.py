"""Losses, decisions and comparisons."""

__all__: list[str] = []
