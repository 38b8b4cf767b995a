"""One session of a sweep, on whichever machine runs it."""
