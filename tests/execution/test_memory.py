"""The memory limits of this machine."""

import pytest

from svmrates import StudyError
from svmrates.execution import memory


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/a/b", "a/memory.max"), ("4:memory:/a/b", "memory/a/memory.limit_in_bytes")],
)
def test_the_limit_of_a_parent_cgroup_applies(line, file, tmp_path, monkeypatch):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("2000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "CGROUP_DIRECTORY", tmp_path)
    monkeypatch.setattr(memory, "PROCESS_CGROUP_PATH", tmp_path / "cgroup")
    assert memory.get_total_megabytes() == 2
    memory.require_megabytes(2)
    with pytest.raises(StudyError, match=r"0\.003 GB.*0\.002"):
        memory.require_megabytes(3)
