"""One module for each part of the console. Each has its `ROUTES`."""
