"""How much memory jobs may use on this machine."""

import resource
from pathlib import Path

import psutil

from ..study.errors import StudyError

CGROUP_DIRECTORY = Path("/sys/fs/cgroup")
PROCESS_CGROUP_PATH = Path("/proc/self/cgroup")


def _read_cgroup_limits() -> list[int]:
    """Return the byte limits of this process's cgroup and its parents, which psutil ignores."""
    limits = []
    lines = PROCESS_CGROUP_PATH.read_text().splitlines() if PROCESS_CGROUP_PATH.exists() else []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            group_path = Path(group.lstrip("/"))
            files = (
                CGROUP_DIRECTORY / controllers / directory / name
                for directory in (group_path, *group_path.parents)
            )
            limits += [file.read_text().strip() for file in files if file.is_file()]
    return [int(limit) for limit in limits if limit != "max"]


def get_total_megabytes() -> int:
    """Return the memory that all jobs together may use."""
    return min([psutil.virtual_memory().total, *_read_cgroup_limits()]) // 10**6


def get_job_megabytes() -> int:
    """Return the memory that one job may use, which `ulimit -v` and `ulimit -d` also limit."""
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min(
        [get_total_megabytes(), *(n // 10**6 for n in limits if n != resource.RLIM_INFINITY)]
    )


def require_megabytes(megabytes: int) -> None:
    """Raise a StudyError if a job of this size cannot run on this machine."""
    if megabytes > (allowed := get_job_megabytes()):
        raise StudyError(
            f"a job needs {megabytes / 1e3:.3g} GB, and this machine allows {allowed / 1e3:.3g}; "
            "use a smaller m or d, or a wider sigma, or add --slurm"
        )
