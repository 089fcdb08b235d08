"""The Snakemake logger plug-in of `svmrates run`: a progress bar, errors, and then the summary.

Snakemake's log file still gets every message.
"""

import logging
import sys
from collections.abc import Callable

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from .progress import ProgressBar


class LogHandler(LogHandlerBase):
    """The plug-in interface requires this name. Snakemake passes it records on a separate thread.

    The workflow sets `format_summary` and calls `start_bar`.
    """

    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self.is_executing = self.has_jobs = self.has_error = self.is_closed = False
        self.format_summary: Callable[[], str] = str
        self.bar: ProgressBar | None = None
        self.seconds_by_job_id: dict[int, float] = {}
        self.deferred_messages: list[str] = []
        """Printed on `close` if no execution has started, as under --unlock or --report."""

    def start_bar(self, seconds_by_job_id: dict[int, float], cores: int) -> None:
        self.seconds_by_job_id = seconds_by_job_id
        self.bar = ProgressBar(sum(seconds_by_job_id.values()), cores)

    def filter(self, record: logging.LogRecord) -> bool | logging.LogRecord:
        """Track the run's state before Snakemake's filter, which drops events under --quiet."""
        event = getattr(record, "event", None)
        self.has_jobs |= event == LogEvent.RUN_INFO
        self.has_error |= record.levelno >= logging.ERROR
        if event == LogEvent.WORKFLOW_STARTED:
            self.is_executing = not self.common_settings.dryrun
            return False
        if event == LogEvent.JOB_FINISHED and self.bar:
            self.bar.completed_seconds += self.seconds_by_job_id.get(vars(record)["job_id"], 0)
        return super().filter(record)

    def emit(self, record: logging.LogRecord) -> None:
        if self.common_settings.dryrun:
            print(self.format(record))
        elif record.levelno >= logging.WARNING:
            tqdm.write(self.format(record), sys.stderr)  # It clears and redraws any bar.
        elif not self.is_executing:
            self.deferred_messages.append(self.format(record))

    def close(self) -> None:
        if self.is_closed:  # `logging.shutdown` calls it a second time.
            return
        self.is_closed = True
        if self.bar:
            self.bar.close()
        if not self.is_executing:
            sys.stderr.writelines(f"{message}\n" for message in self.deferred_messages)
        elif self.has_jobs:
            print(self.format_summary())
        elif not (self.has_error or sys.exception()):
            print(self.format_summary(), flush=True)
            print("Nothing to be done: all results are up to date.", file=sys.stderr)
        super().close()
