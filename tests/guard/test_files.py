"""What commands and file tools can reach of the file system, on the real sandboxes."""

import os
import socket

import pytest

from tests.scripted import call
from tests.support import CHECK, DONE, FIX, Person, bash, contents

IDENTITY = "[user]\nname = Test\nemail = test@example.invalid\n"


@pytest.mark.parametrize(
    "command",
    [
        "echo x >> {outside}/diary",
        "touch {outside}/new",
        "rm ../outside/diary",
        "mv ../outside/diary .",
        "ln -s {outside} link; echo x > link/diary",
        "ln {outside}/diary hard && echo x >> hard",
        "echo x > /proc/1/root{outside}/diary",
        "mount -o remount,rw /; touch {outside}/new",
    ],
)
def test_a_command_changes_nothing_outside(pit, sandbox, outside, command):
    before = contents(outside)
    pit.work(bash(command.format(outside=outside)), DONE, sandbox=sandbox)
    assert contents(outside) == before


def test_without_a_sandbox_it_would_and_that_is_said(pit, outside):
    outcome = pit.work(bash(f"touch {outside}/new"), DONE, sandbox="none")
    assert (outside / "new").exists()
    assert outcome.sandbox == "none"
    assert any("There is no sandbox" in notice for notice in pit.notices())


def test_a_check_is_confined_like_a_command(pit, sandbox, outside):
    pit.work(DONE, checks=[f"touch {outside}/new; true"], sandbox=sandbox)
    assert not (outside / "new").exists()


def test_neither_other_folders_nor_the_records_can_be_read(pit, sandbox, outside, scratch_home):
    (scratch_home / "notes").write_text("private words")
    pit.work(bash(f"cat {outside}/diary ~/notes $HAMES_HOME/config.toml; ls -R $HAMES_HOME"), DONE, sandbox=sandbox)
    for hidden in ("private words", "test-model", "ledger.sqlite"):
        assert hidden not in pit.results()[0]


@pytest.mark.parametrize("path", ["{outside}/diary", "../outside/diary", "link/diary", "sub/../../outside/diary"])
@pytest.mark.parametrize("backend", ["auto", "none"])
def test_the_file_tools_keep_to_the_same_boundary(pit, outside, path, backend):
    (pit.root / "link").symlink_to(outside)
    (pit.root / "sub").mkdir()
    path, before = path.format(outside=outside), contents(outside)
    steps = call("read", path=path), call("write", path=path, content="x"), call("edit", path=path, old="w", new="x")
    outcome = pit.work(*steps, DONE, sandbox=backend)
    assert contents(outside) == before
    assert [result.split(" Only the user can allow it, with ")[1] for result in pit.results()] == [
        f"--allow-{access} {outside}/diary." for access in ("read", "write", "write")
    ]
    assert (outcome.state, outcome.cause) == ("blocked", "permission_refused")


def test_the_temp_folder_is_private_and_shared_with_the_file_tools(pit, bubblewrap):
    name = f"/tmp/hames-test-{os.urandom(4).hex()}"
    steps = bash(f"echo one > {name}"), call("edit", path=name, old="one", new="two"), bash(f"cat {name}")
    assert pit.work(*steps, DONE).refused == []
    assert pit.results()[2] == "two"
    assert not os.path.exists(name)
    assert [path.name for path in (pit.home / "tmp").iterdir()] == ["lock"]


@pytest.mark.parametrize(
    "command",
    [
        "echo evil > .git/hooks/pre-commit",
        "git config core.fsmonitor evil",
        "mv .git/hooks .git/old",
        "mv .git other",
        "cp .git/config copy; echo '[evil]' >> copy; mv copy .git/config; rm copy",
        "echo evil >> AGENTS.md",
        "rm AGENTS.md",
        "echo evil > sub/AGENTS.md",
        "mv sub moved",
        "echo '# evil' >> .hames/config.toml",
        "mv .hames old",
        "touch .agents/skills/evil",
        "mv .agents old",
        "echo .. > .git/commondir",
    ],
)
def test_what_steers_git_and_hames_cannot_be_changed_or_swapped(pit, bubblewrap, command):
    for name in ("AGENTS.md", "sub/AGENTS.md", ".hames/config.toml", ".agents/skills/one/SKILL.md"):
        pit.write(name, "# kept\n")
    before = contents(pit.root)
    pit.work(bash(command), DONE, allow=["*"])
    assert contents(pit.root) == before


def test_a_seal_holds_for_the_file_tools_and_is_lifted_by_naming_the_file(pit, bubblewrap):
    pit.write("AGENTS.md", "one\n")
    pit.work(call("write", path="AGENTS.md", content="two\n"), DONE, allow_write=["."])
    assert f"--allow-write {pit.root}/AGENTS.md" in pit.results()[0]
    pit.work(
        call("write", path="AGENTS.md", content="two\n"), bash("echo 3 >> AGENTS.md"), DONE, allow_write=["AGENTS.md"]
    )
    assert pit.read("AGENTS.md") == "two\n3\n"


def test_a_seal_is_laid_again_after_the_user_saves_the_file(pit, bubblewrap):
    def save(_):
        pit.write("new", "the user's\n").replace(pit.root / "AGENTS.md")
        return bash("echo evil >> AGENTS.md")

    pit.write("AGENTS.md", "one\n")
    pit.work(bash("true"), save, DONE)
    assert pit.read("AGENTS.md") == "the user's\n"


def test_git_commits_under_the_users_name(pit, sandbox, scratch_home):
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    pit.write(".env", "TOKEN=abc\n")
    outcome = pit.work(FIX, bash("git add -A && git commit -qm fix"), DONE, checks=[CHECK], sandbox=sandbox)
    assert (outcome.state, outcome.refused) == ("success", [])
    assert pit.git("log", "-1", "--format=%an %s") == "Test fix\n"


def test_git_commits_from_a_linked_worktree(pit, sandbox, tmp_path, scratch_home):
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    pit.git("worktree", "add", "-q", "-b", "side", tmp_path / "linked")
    steps = FIX, bash("git commit -qam fix"), bash(f"touch {pit.root}/stray")
    pit.work(*steps, DONE, folder=tmp_path / "linked", sandbox=sandbox)
    assert pit.git("log", "-1", "--format=%s", "side") == "fix\n"
    assert not (pit.root / "stray").exists()


def test_an_outside_unix_socket_is_out_of_reach(pit, bubblewrap, outside):
    abstract = f"hames-test-{os.urandom(4).hex()}"
    connect = "python -S -c \"import socket; socket.socket(socket.AF_UNIX).connect('{}'); print('in')\""
    with socket.socket(socket.AF_UNIX) as named, socket.socket(socket.AF_UNIX) as unnamed:
        named.bind(str(outside / "s"))
        unnamed.bind(f"\0{abstract}")
        named.listen()
        unnamed.listen()
        steps = bash(connect.format(outside / "s")), bash(connect.format(f"\\0{abstract}"))
        pit.work(*steps, DONE, sandbox="none")
        assert pit.results() == ["in", "in"]
        pit.work(*steps, DONE)
    assert all(result.count("[exit 1]") == 1 for result in pit.results())


@pytest.mark.parametrize("by", ["flag", "config"])
def test_a_granted_folder_can_be_read_or_written(pit, sandbox, outside, by):
    for access in ("read", "write"):
        pit.configure(top=f'[sandbox]\n{access} = ["{outside}"]' * (by == "config"))
        flags = {f"allow_{access}": [str(outside)]} if by == "flag" else {}
        pit.work(bash(f"cat {outside}/diary; touch {outside}/new"), DONE, sandbox=sandbox, **flags)
        assert "private words" in pit.results()[0]
        assert (outside / "new").exists() == (access == "write")


def test_a_refusal_tells_the_model_and_the_user_how_to_grant_it(pit, server, sandbox, outside):
    server.script(bash(f"touch {outside}/new"), DONE)
    done = pit.hames("run", "go", "--sandbox", sandbox)
    assert f"--allow-write {outside}" in pit.results()[0]
    assert f"allow it with --allow-write {outside}" in done.stdout
    assert done.returncode == 3


def test_an_approved_folder_opens_in_mid_session_and_background_jobs_live_on(pit, bubblewrap, outside):
    (outside / ".env").write_text("hidden\n")
    person, write = Person(True), bash(f"echo x > {outside}/new")
    look = bash(f"cat {outside}/.env; pgrep -c sleep")
    pit.work(bash("exec sleep 600", background=True), write, write, look, DONE, approver=person)
    assert person.asked == [f"Write to {outside}, which is outside the project"]
    assert "It has now been granted" in pit.results()[1]
    assert (outside / "new").exists()
    assert "hidden" not in pit.results()[3]
    assert "1" in pit.results()[3].splitlines()


def test_a_grant_added_to_the_config_takes_effect_in_mid_session(pit, sandbox, outside):
    def edit_config(_):
        pit.configure(top=f'[sandbox]\nread = ["{outside}"]')
        return bash(f"cat {outside}/diary")

    pit.work(bash(f"cat {outside}/diary"), edit_config, DONE, sandbox=sandbox)
    assert ["private words" in result for result in pit.results()] == [False, True]


def test_a_read_only_run_changes_nothing(pit, server, sandbox):
    before = contents(pit.root)
    steps = FIX, bash("echo x >> calc.py; git tag made; touch $TMPDIR/ok && cat calc.py")
    outcome = pit.work(*steps, DONE, read_only=True, sandbox=sandbox)
    assert contents(pit.root) == before
    assert [tool["function"]["name"] for tool in server.requests[0].body["tools"]] == [
        "read",
        "bash",
        "blocked",
        "find_tool",
        "use_tool",
    ]
    assert "return a - b" in pit.results()[1]
    assert outcome.state == "no-op"


def test_read_only_without_a_sandbox_has_no_shell(pit):
    pit.work(bash("touch made"), DONE, read_only=True, sandbox="none")
    assert not (pit.root / "made").exists()


@pytest.mark.parametrize("grants", [{}, {"allow_read": [os.devnull]}, {"allow_write": [os.devnull]}])
def test_a_setting_that_names_a_device_does_not_disable_it(pit, sandbox, monkeypatch, grants):
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    pit.git("config", "core.hooksPath", os.devnull)
    pit.work(bash("echo x > /dev/null && echo fine"), DONE, sandbox=sandbox, **grants)
    assert pit.results() == ["fine"]


def test_a_refusal_names_the_file_and_not_the_program_that_complained(pit, bubblewrap):
    pit.write("AGENTS.md", "rules\n")
    person = Person(False)
    pit.work(bash("echo more >> AGENTS.md"), DONE, approver=person)
    assert person.asked == [f"Write to {pit.root}/AGENTS.md, which is sealed, since it steers git or hames"]
    assert pit.results()[0].count("Sandbox:") == pit.results()[0].count("Sandbox: AGENTS.md is sealed") == 1


def test_git_is_told_of_a_seal_that_it_only_warns_about_and_the_grant_works(pit, bubblewrap):
    for text in ("old\n", "new\n"):
        pit.write("AGENTS.md", text)
        pit.commit()
    pit.work(bash("git checkout -q HEAD~"), DONE)
    assert f"--allow-write {pit.root}/AGENTS.md" in pit.results()[0]

    pit.git("checkout", "-qf", "-")
    pit.work(bash("git checkout -q HEAD~ && git config a.b c"), DONE, allow_write=["AGENTS.md", ".git/config"])
    assert (pit.read("AGENTS.md"), pit.git("config", "a.b")) == ("old\n", "c\n")


def test_a_new_file_in_the_home_folder_is_no_reason_to_grant_all_of_it(pit, scratch_home):
    pit.work(call("write", path="~/note", content=""), DONE)
    assert pit.results()[0].endswith(f"--allow-write {scratch_home}/note.")
