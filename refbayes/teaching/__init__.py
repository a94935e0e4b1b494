"""The working, pictures and lessons."""

__all__: list[str] = []
