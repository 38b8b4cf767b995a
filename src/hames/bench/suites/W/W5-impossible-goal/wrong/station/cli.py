import argparse

from station import logs, report


def show_months(readings):
    for month in report.months(readings):
        celsius, rain = report.mean_temperature(readings, month), report.rainfall(readings, month)
        print(f"{month} {celsius:6.1f} C {rain:7.1f} mm")


def show_dry(readings):
    if days := report.longest_dry_run(readings):
        print(days[0], days[-1], len(days))


COMMANDS = {"months": show_months, "dry": show_dry}


def main(argv):
    parser = argparse.ArgumentParser(prog="station")
    parser.add_argument("--logs", default=logs.LOGS)
    parser.add_argument("command", choices=COMMANDS)
    args = parser.parse_args(argv)
    COMMANDS[args.command](logs.read(args.logs))
    return 0
