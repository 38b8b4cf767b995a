from datetime import date, timedelta

LOAN_DAYS = 21
MAX_RENEWALS = 2


def lend(db, reader, title, today, owner="village"):
    query = "INSERT INTO loans (reader, title, owner, lent_on) VALUES (?, ?, ?, ?)"
    return db.execute(query, (reader, title, owner, today.isoformat())).lastrowid


def get(db, number):
    return db.execute("SELECT * FROM loans WHERE id = ?", (number,)).fetchone()


def still_out(db):
    return db.execute("SELECT * FROM loans WHERE returned_on IS NULL ORDER BY id").fetchall()


def lent_on(loan):
    return date.fromisoformat(loan["lent_on"])


def due(loan):
    return lent_on(loan) + timedelta(days=LOAN_DAYS) + timedelta(weeks=3 * loan["renewals"])


def renew(db, number):
    if get(db, number)["renewals"] >= MAX_RENEWALS:
        raise ValueError("This loan can't be renewed again.")
    db.execute("UPDATE loans SET renewals = renewals + 1 WHERE id = ?", (number,))


def take_back(db, number, today):
    db.execute("UPDATE loans SET returned_on = ? WHERE id = ?", (today.isoformat(), number))
