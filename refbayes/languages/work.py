"""The limit on a program's unrolled work: statements run, and array elements made or read."""

from refbayes.errors import TooLarge
from refbayes.exact import Budget

MAX_STEPS = 5_000_000

STEPS = Budget(
    MAX_STEPS, lambda: TooLarge(f"unrolled, the program is past the limit of {MAX_STEPS:,} steps")
)
spend, rounds = STEPS.spend, STEPS.rounds
