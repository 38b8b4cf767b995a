import argparse
import sys
from datetime import date

from hall.booking import RefusedError, minutes
from hall.diary import Diary


def add_slot(command):
    command.add_argument("day", type=date.fromisoformat)
    command.add_argument("start", type=minutes)
    command.add_argument("end", type=minutes)


def parse(argv):
    parser = argparse.ArgumentParser(prog="hall")
    parser.add_argument("--diary", default="diary.json")
    commands = parser.add_subparsers(dest="command", required=True)
    book = commands.add_parser("book")
    book.add_argument("room")
    add_slot(book)
    book.add_argument("group")
    book.add_argument("--weeks", type=int, default=1)
    move = commands.add_parser("move")
    move.add_argument("number", type=int)
    add_slot(move)
    cancel = commands.add_parser("cancel")
    cancel.add_argument("number", type=int)
    cancel.add_argument("--onward", action="store_true")
    commands.add_parser("list")
    return parser.parse_args(argv)


def main(argv):
    args = parse(argv)
    diary = Diary(args.diary)
    try:
        if args.command == "book":
            for booking in diary.book(args.room, args.day, args.start, args.end, args.group, args.weeks):
                print(booking.number)
        elif args.command == "move":
            diary.move(args.number, args.day, args.start, args.end)
        elif args.command == "cancel":
            diary.cancel(args.number, args.onward)
        else:
            for booking in diary.bookings:
                print(booking)
    except RefusedError as error:
        print(error, file=sys.stderr)
        return 1
    return 0
