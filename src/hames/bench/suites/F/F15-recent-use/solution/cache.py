class Cache:
    """Holds at most `size` entries, and drops the least recently used. Reading or writing a key is a use of it."""

    def __init__(self, size):
        self.size = size
        self.entries = {}

    def get(self, key, default=None):
        if key in self.entries:
            self.entries[key] = self.entries.pop(key)
        return self.entries.get(key, default)

    def put(self, key, value):
        self.entries.pop(key, None)
        self.entries[key] = value
        if len(self.entries) > self.size:
            del self.entries[next(iter(self.entries))]
