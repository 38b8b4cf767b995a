DEFAULTS = {"retries": 3, "verify": True, "prefix": "dl-"}


def setting(name, flags, saved):
    """A flag wins over the saved file, and that over the default. None stands for "not set"."""
    return flags.get(name, saved.get(name, DEFAULTS[name]))
