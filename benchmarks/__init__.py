"""Each job beside its peer, on the same fresh inputs. Run `python -m benchmarks`."""
