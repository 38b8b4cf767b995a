"""From a study's records to its report. docs/bench-statistics.md states each method."""
