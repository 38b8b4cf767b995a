"""The web console. It reads the records that the command line reads, and acts through the same functions."""
