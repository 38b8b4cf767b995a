PREFIX = "track-"
SUFFIX = ".mp3"


def title(filename):
    """The name without the ripper's prefix, if it starts with that, and without its extension."""
    return filename.removeprefix(PREFIX).removesuffix(SUFFIX)


def listing(filenames):
    """The titles of the songs in a folder, from A to Z."""
    return sorted((title(name) for name in filenames if name.endswith(SUFFIX)), key=str.lower)
