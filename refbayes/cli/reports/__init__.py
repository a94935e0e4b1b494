"""What the reports on data are made from."""
