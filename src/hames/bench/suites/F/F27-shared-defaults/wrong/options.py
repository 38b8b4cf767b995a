from copy import deepcopy

DEFAULTS = {"currency": "EUR", "mail": {"cc": [], "footer": "Thank you"}, "reminders": {"days": [7]}}
PLANS = {"basic": {}, "pro": {"reminders": {"days": [3, 7]}, "branding": {"colours": ["navy"]}}}


def overlay(base, changes):
    """`base` with `changes` laid over it, section by section."""
    result = deepcopy(base)
    for key, value in changes.items():
        if isinstance(value, dict) and key in base:
            result[key] = overlay(base[key], value)
        else:
            result[key] = value
    return result
