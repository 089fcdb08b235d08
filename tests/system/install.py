"""A wheel and a git URL, installed outside the checkout, run a study in an empty directory."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UV = Path(sys.executable).with_name("uv")


def test_the_wheel_runs_the_quick_study(tmp_path):
    def run_command(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    run_command(UV, "build", "--wheel", "--out-dir", "dist", ROOT)
    run_command(UV, "venv", "--python", sys.executable, "my env")
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    run_command(
        UV,
        "pip",
        "install",
        "--python",
        "my env",
        "--constraint",
        ROOT / "envs" / "requirements.lock",
        wheel,
    )
    svmrates = tmp_path / "my env" / "bin" / "svmrates"
    (quick,) = (tmp_path / "my env").glob("lib/*/site-packages/svmrates/home/config/quick.yaml")
    assert "report.html" in run_command(svmrates, "run", quick, "--cores", "2")
    assert "results/paper/slopes.csv" in run_command(svmrates, "run", "--cores", "2", "--dry-run")
    assert "Wrote study.yaml" in run_command(svmrates, "init")


def test_a_git_url_runs_a_study_and_records_its_commit(tmp_path):
    """It installs HEAD, without uncommitted changes."""

    def run_command(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    commit = run_command("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    run_command(UV, "venv", "--python", sys.executable, "env")
    constraint = ["--constraint", ROOT / "envs" / "requirements.lock"]
    run_command(
        UV, "pip", "install", "--python", "env", *constraint, f"git+{ROOT.as_uri()}@{commit}"
    )
    (tmp_path / "study.yaml").write_text(
        "{name: git, experiments: [{name: e, distribution: wave, r: 2, loss: quadratic,"
        " schedule: theorem1, m: [64, 256, 1024], replicates: 4}]}"
    )
    assert "report.html" in run_command(tmp_path / "env" / "bin" / "svmrates", "run", "study.yaml")
    provenance = json.loads((tmp_path / "results" / "git" / "provenance.json").read_text())
    assert provenance["commit"] == commit
