"""Slow, obvious formulas that import neither refbayes nor flint."""
