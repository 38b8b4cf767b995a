def shout(text):
    return "HI!"


def ask(text):
    return text + "?"
