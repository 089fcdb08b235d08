"""Polling Slurm often enough that no finished job is missed."""

import asyncio
from typing import Any


async def _sleep_initial_interval(executor: Any) -> None:
    await asyncio.sleep(executor.workflow.executor_settings.init_seconds_before_status_checks)


def disable_poll_backoff(executor_class: Any) -> None:
    """Make the Slurm executor poll at its initial interval throughout.

    It uses `squeue` if MinJobAge is at least 3 initial intervals, but backs off to 180 s, and has
    no setting for that limit. It waits forever for a job that Slurm purges between two polls.
    """
    executor_class.sleep = _sleep_initial_interval
