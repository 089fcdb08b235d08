"""The disk cache of compiled loops."""

import os
import subprocess
import sys
from unittest.mock import Mock

from svmrates.svm.compilation import compile_helper, compile_loop


def test_the_loops_compile_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(os, "makedirs", Mock(side_effect=PermissionError))
    assert compile_loop(lambda value: value + 1)(1) == 2


def test_a_loop_runs_when_the_cache_files_exceed_the_file_size_limit(tmp_path):
    (tmp_path / "loop.py").write_text("def increment(value):\n    return value + 1\n")
    code = """if True:
        import resource
        from loop import increment
        from svmrates.svm.compilation import compile_loop
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
        print(compile_loop(increment)(0))
    """
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert float(output) == 1
    assert not [*tmp_path.rglob("*.nbc")]


def test_a_loop_is_compiled_again_after_a_change_to_a_helper_in_another_file(tmp_path):
    (loop := tmp_path / "loop.py").write_text("def call():\n    return get_value()\n")
    for value in (1, 2):
        (helper := tmp_path / "helper.py").write_text(f"def get_value():\n    return {value}\n")
        namespace = {"__name__": __name__}
        for path in (helper, loop):
            exec(compile(path.read_text(), str(path), "exec"), namespace)
        compile_helper(namespace["get_value"])
        assert compile_loop(namespace["call"])() == value
    assert len([*tmp_path.rglob("*.nbc")]) == 2
