"""A session's log, as the console shows it."""
