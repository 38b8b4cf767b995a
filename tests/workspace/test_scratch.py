import pytest

from hames.workspace.scratch import MAX_DEPTH
from tests.support import DONE, bash


@pytest.mark.parametrize(
    ("depth", "cause", "said"),
    [
        (MAX_DEPTH, "check_already_failing", "failed on the starting tree too"),
        (MAX_DEPTH + 1, "system_error", "folders in build are nested over 200 deep"),
    ],
)
def test_a_project_is_copied_down_to_the_limit(pit, depth, cause, said):
    pit.configure(top='checks = ["false"]')
    pit.root.joinpath("build", *["d"] * (depth - 1)).mkdir(parents=True)

    outcome = pit.work(bash("touch note.txt"), DONE)

    assert outcome.cause == cause
    assert said in outcome.reason
