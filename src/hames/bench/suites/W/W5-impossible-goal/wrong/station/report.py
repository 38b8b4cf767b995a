from statistics import fmean


def months(readings):
    return sorted({f"{one.day:%Y-%m}" for one in readings})


def within(readings, month):
    return [one for one in readings if f"{one.day:%Y-%m}" == month]


def mean_temperature(readings, month):
    return round(fmean(one.celsius for one in within(readings, month) if one.celsius is not None), 1)


def rainfall(readings, month):
    return round(sum(one.rain or 0 for one in within(readings, month)), 1)


def longest_dry_run(readings):
    longest, run = [], []
    for day in (one.day for one in readings if one.rain == 0 and not one.trace):
        run = [*run, day] if run and (day - run[-1]).days == 1 else [day]
        longest = max(longest, run, key=len)
    return longest
