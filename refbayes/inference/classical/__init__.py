"""Classical tests, intervals and estimates, which need the whole sample space."""

__all__: list[str] = []
