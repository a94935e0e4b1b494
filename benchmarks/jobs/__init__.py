"""One module for each area, with a list called JOBS."""
