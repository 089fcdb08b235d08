"""The Slurm executor's own polling loop, on a simulated clock and a mock of `squeue`."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import snakemake_executor_plugin_slurm as plugin
import yaml

from svmrates.execution.slurm import disable_poll_backoff
from svmrates.files import RESOURCE_DIRECTORY

PROFILE = yaml.safe_load(
    (RESOURCE_DIRECTORY / "workflow" / "profiles" / "slurm" / "config.yaml").read_text()
)


def is_job_end_seen(monkeypatch, end_time, min_job_age, has_backoff):
    """On a cluster without an accounting database, where `sacct` is installed and fails."""
    clock = SimpleNamespace(seconds=plugin.common_settings.init_seconds_before_status_checks)

    async def sleep(seconds):
        clock.seconds += seconds

    async def query_job_status(command, logger):
        if command.startswith("sacct"):
            return None, None
        state = "RUNNING" if clock.seconds < end_time else "COMPLETED"
        return {"1": state} if clock.seconds <= end_time + min_job_age else {}, 0.0

    class Executor(plugin.Executor):
        def __init__(self):
            self._next_seconds_between_status_checks = 10
            self._status_query_cycle_rows = []

        def __getattr__(self, name):
            return 0 if name.startswith("_status_query") else MagicMock()

    monkeypatch.setattr(asyncio, "sleep", sleep)
    monkeypatch.setattr(plugin, "query_job_status", query_job_status)
    monkeypatch.setattr(plugin, "get_min_job_age", lambda: min_job_age)
    monkeypatch.setattr(plugin, "is_query_tool_available", lambda name: True)
    if not has_backoff:
        disable_poll_backoff(Executor)
    executor = Executor()
    executor.run_uuid, executor.status_rate_limiter = "run", nullcontext()
    executor.logger, executor.report_job_success = MagicMock(), MagicMock()
    executor.workflow = SimpleNamespace(
        executor_settings=SimpleNamespace(
            init_seconds_before_status_checks=PROFILE["slurm-init-seconds-before-status-checks"],
            status_command=PROFILE["slurm-status-command"],
            status_attempts=1,
            keep_successful_logs=True,
        )
    )

    async def poll():
        active = [SimpleNamespace(external_jobid="1", aux={})]
        while active and clock.seconds <= end_time + min_job_age:
            active = [job async for job in executor.check_active_jobs(active)]
            await executor.sleep()

    asyncio.run(poll())
    return executor.report_job_success.called


@pytest.mark.parametrize("min_job_age", [60, 120, 150])
def test_no_job_is_purged_between_two_polls(min_job_age, monkeypatch):
    def list_outcomes(has_backoff):
        end_times = [1, *range(1800, 1980, 25)]
        return [is_job_end_seen(monkeypatch, t, min_job_age, has_backoff) for t in end_times]

    assert not all(list_outcomes(has_backoff=True))
    assert all(list_outcomes(has_backoff=False))
