"""A sampler's draws: their files, and the picture of a verdict on them."""
