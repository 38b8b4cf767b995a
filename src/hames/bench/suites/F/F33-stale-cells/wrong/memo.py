class Memo:
    """Remembers results, and which of them were worked out from which."""

    def __init__(self):
        self.results = {}
        self.readers = {}

    def store(self, name, result, sources):
        self.results[name] = result
        for source in sources:
            self.readers.setdefault(source, set()).add(name)

    def forget(self, name):
        self.results.pop(name, None)
        for reader in self.readers.pop(name, ()):
            self.forget(reader)
