"""Long lists of numbers, such as a grid's weights."""
