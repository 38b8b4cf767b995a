"""A crossed experiment, harness by seat. docs/bench.md describes it."""
