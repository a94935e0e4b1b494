"""Long and endless sums."""
