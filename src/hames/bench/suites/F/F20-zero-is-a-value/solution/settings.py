DEFAULTS = {"retries": 3, "verify": True, "prefix": "dl-"}


def setting(name, flags, saved):
    """A flag wins over the saved file, and that over the default. None stands for "not set"."""
    for layer in (flags, saved):
        if layer.get(name) is not None:
            return layer[name]
    return DEFAULTS[name]
