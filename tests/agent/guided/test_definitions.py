import pytest

from hames.agent.guided.definitions import definitions, merge, splice

PYTHON = '''"""Shop."""

from datetime import date

RATES = {
    "a": 1,
}


class Cart:
    @property
    def total(
        self,
    ) -> int:
        return """
text at the margin
"""


def ship(cart):
    return 1


if __name__ == "__main__":
    ship(Cart())
'''


def changed(name, code, text=PYTHON):
    return splice(text, next(found for found in definitions("", text) if found.name == name), code)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PYTHON, {"RATES": 3, "total": 6, "ship": 2}),
        ("export async function go(a) {\n  return a;\n}\nconst f = (x) => x;\nif (x) {\n}\n", {"go": 3, "f": 1}),
        ("class A {\n  constructor() {\n  }\n  get(x) {\n    return x;\n  }\n}\n", {"constructor": 2, "get": 3}),
        ("func (s *Stack) Pop() int {\n\treturn 1\n}\n", {"Pop": 3}),
        ("impl S {\n    pub fn len<T>(&self) -> usize {\n        0\n    }\n}\n", {"len": 3}),
        ("static int *find(int a)\n{\n    return 0;\n}\n", {"find": 4}),
        ("import os\nprint(os.name)\nmain()\n", {}),
    ],
)
def test_definitions_are_found_with_their_lengths(text, expected):
    assert {found.name: found.end - found.start for found in definitions("", text)} == expected


def test_a_method_is_put_back_at_its_own_margin():
    result = changed("total", "def total(self):\n    return 2\n")

    assert "    @property\n    def total(self):\n        return 2\n\n\ndef ship" in result


@pytest.mark.parametrize(
    ("imports", "expected"),
    [
        ("from datetime import date, timedelta", "from datetime import date, timedelta\n\nRATES"),
        ("from datetime import timedelta", "from datetime import date\nfrom datetime import timedelta\n\nRATES"),
        ("import pytest\nfrom shop import Cart, ship", "from datetime import date\n\nRATES"),
    ],
)
def test_only_imports_that_are_needed_are_added(imports, expected):
    assert f"\n\n{expected}" in changed("ship", f"{imports}\n\ndef ship(cart: Cart):\n    return timedelta(1)\n")


def test_a_first_import_goes_below_the_docstring():
    result = changed("f", "import re\ndef f():\n    return re.I\n", '"""Doc."""\n\ndef f():\n    return 1\n')

    assert result == '"""Doc."""\n\nimport re\n\ndef f():\n    return re.I\n'


def test_a_rewrite_that_leaves_things_out_deletes_nothing():
    result = merge(PYTHON, "def ship(cart):\n    return 2\n", {"total", "RATES"}, may_remove=False)

    assert result == PYTHON.replace("return 1", "return 2")
    assert merge(PYTHON, "ship(None)\n", set(), may_remove=False) == PYTHON


def test_a_named_definition_can_be_removed_when_the_task_says_so():
    without = PYTHON.replace("def ship(cart):\n    return 1\n", "")

    assert merge(PYTHON, without, {"ship"}, may_remove=True) == without
    assert merge(PYTHON, without, {"total"}, may_remove=True) == PYTHON


def test_an_addition_brings_no_garbled_copies_and_no_tests():
    code = PYTHON.replace("return 1", "return (1") + "def pay():\n    pass\ndef test_pay():\n    pass\n"

    assert merge(PYTHON, code, {"pay"}, False) == PYTHON.replace("return 1\n", "return 1\n\n\ndef pay():\n    pass\n")


def test_a_new_method_joins_its_class():
    result = merge(
        "class A:\n    def a(self):\n        pass\n", "class A:\n    def b(self):\n        pass\n", set(), False
    )

    assert result == "class A:\n    def a(self):\n        pass\n\n    def b(self):\n        pass\n"
