"""Scenarios from a git history. docs/bench-mine.md has the rules."""
