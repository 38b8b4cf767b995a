import pytest

from hames.config.standing import Standing
from hames.config.trust import Baseline
from hames.core.errors import HamesError
from hames.core.project import Project

NEWER, DEEP = '{"version": 2, "flags": 7, "files": 7}', '{"version": 1, "x": ' + "[" * 5000 + "]" * 5000 + "}"


@pytest.mark.parametrize(("text", "code"), [(NEWER, "newer_format"), (DEEP, "bad_trust")], ids=["newer", "deep"])
def test_a_newer_shape_is_told_from_damage(tmp_path, text, code):
    project = Project(tmp_path, tmp_path)
    (tmp_path / "trust").mkdir()
    for name, read in ((project.key, Baseline), (f"{project.key}-always", lambda *place: Standing(*place).flags())):
        (tmp_path / f"trust/{name}.json").write_text(text)
        with pytest.raises(HamesError) as refused:
            read(tmp_path, project)
        assert refused.value.code == code
