"""What a weighted sum of squares leaves, as ratios of polynomials in its weights."""
