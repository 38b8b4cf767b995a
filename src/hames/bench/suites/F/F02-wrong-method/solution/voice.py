def shout(text):
    return text.upper() + "!"


def ask(text):
    return text + "?"
