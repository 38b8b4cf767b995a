import pytest

from hames.agent.guided.failure import is_progress
from hames.agent.guided.relevance import survey

FAILURE = 'File "tests/test_cart.py", line 4, in test_total\nAssertionError'
PROJECT = {
    "tests/test_cart.py": "from shop.cart import total\ndef test_total():\n    assert total(1) == 2\n",
    "tests/test_other.py": "def test_other():\n    pass\n",
    "shop/cart.py": "from shop.tax import rate\ndef total(n):\n    return rate(n)\ndef unused():\n    pass\n",
    "shop/tax.py": "def rate(n):\n    return n\n",
    "legacy/report.py": "def total(rows):\n    return 0\n",
    "README.md": "A shop.\n",
}


def look(pit, files, task="fix it", failure=FAILURE, budget=8000):
    for name, text in files.items():
        pit.write(name, text)
    return survey(pit.root, list(files), task, failure, budget)


def test_a_failure_leads_to_its_test_and_the_code_that_it_calls(pit):
    view = look(pit, PROJECT)

    assert list(view.shown) == ["tests/test_cart.py", "shop/cart.py", "shop/tax.py"]
    assert [(found.path, found.name) for found in view.reached] == [("shop/cart.py", "total"), ("shop/tax.py", "rate")]


def test_of_a_large_file_only_the_reached_part_is_shown(pit):
    filler = "".join(f"def filler_{number}():\n    return {number}\n" for number in range(2000))

    view = look(pit, PROJECT | {"shop/tax.py": filler + PROJECT["shop/tax.py"]})

    assert view.shown["shop/tax.py"] == PROJECT["shop/tax.py"]
    assert not view.is_whole("shop/tax.py")


def test_what_is_shown_fits_the_budget_and_starts_with_what_the_task_names(pit):
    many = {f"pkg/module_{number}.py": f"VALUE_{number} = {number}\n" * 5 for number in range(300)}

    view = look(pit, many | PROJECT, task="tidy tax.py", failure="", budget=1000)

    assert next(iter(view.shown)) == "shop/tax.py"
    assert sum(map(len, view.shown.values())) <= 1000


def test_files_that_a_rewrite_would_damage_are_not_shown(pit):
    assert look(pit, {"old.py": b"name = '\xe9'\n", "blob.py": b"\0\0"}, task="old.py blob.py", failure="").shown == {}


def test_hidden_files_are_shown_only_when_the_task_names_them(pit):
    files = {".env": "TOKEN=abc\n", "a.py": "x = 1\n"}

    assert ".env" not in look(pit, files, failure="").files
    assert ".env" in look(pit, files, task="sort .env", failure="").shown


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("FAILED a\nFAILED b", "FAILED b", True),
        ("FAIL: a\nERROR: b\nFAILED (failures=2)", "FAIL: a\nFAILED (failures=1)", True),
        ("not ok 1\nnot ok 2", "not ok 2", True),
        ("FAILED a", "FAILED b", False),
        ("FAILED a\nFAILED b", "ERROR test.py\nSyntaxError", False),
        ("FAILED a\nFAILED b", "Segmentation fault", False),
        ("ModuleNotFoundError", "FAILED a\nFAILED b", True),
    ],
)
def test_progress_is_fewer_failing_tests(before, after, expected):
    assert is_progress(before, after) == expected


def test_pasted_data_in_the_task_is_not_searched_for_paths(pit):
    view = look(pit, PROJECT, task=f"{'a/' * 2000}shop/tax.py is in README.md", failure="")

    assert next(iter(view.shown)) == "README.md"
