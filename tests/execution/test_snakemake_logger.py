"""The log handler of `svmrates run`, installed by Snakemake's own logger manager."""

import logging
from contextlib import contextmanager, suppress

import pytest
from snakemake.logging import LoggerManager
from snakemake.settings.enums import Quietness
from snakemake.settings.types import OutputSettings
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase

from svmrates.execution import snakemake_logger

LOGGER = logging.Logger("workflow")


@contextmanager
def open_handler(**settings):
    LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_svmrates", snakemake_logger)
    settings = OutputSettings(
        log_handler_settings={"svmrates": LogHandlerSettingsBase()}, **settings
    )
    manager = LoggerManager(LOGGER, settings)
    (handler,) = manager.get_log_handlers()
    handler.format_summary = lambda: "summary"
    try:
        LOGGER.info("preamble")
        yield handler
    finally:
        manager.stop()
        handler.close()  # As `logging.shutdown` does.


def log_event(event, **fields):
    LOGGER.info(event.name, extra={"event": event, **fields})


@pytest.mark.parametrize("quiet", [None, {Quietness.RULES, Quietness.PROGRESS}])
def test_the_bar_is_weighted_by_each_jobs_time_and_only_warnings_are_printed(quiet, capsys):
    with open_handler(quiet=quiet) as handler:
        log_event(LogEvent.WORKFLOW_STARTED)
        log_event(LogEvent.RUN_INFO)
        handler.start_bar({1: 30, 2: 10}, cores=1)
        log_event(LogEvent.JOB_FINISHED, job_id=1)
        LOGGER.warning("low disk space")
    stdout, stderr = capsys.readouterr()
    assert stdout == "summary\n"
    assert stderr.rpartition("\r")[2].startswith(" 75%|") and "\rlow disk space\n" in stderr
    assert not any(text in stderr for text in ("preamble", "RUN_INFO", "JOB_FINISHED"))


@pytest.mark.parametrize("has_jobs", [False, True])
def test_a_run_without_a_bar_is_called_up_to_date_only_if_it_has_no_jobs(has_jobs, capsys):
    with open_handler():
        log_event(LogEvent.WORKFLOW_STARTED)
        if has_jobs:  # As under --no-hooks.
            log_event(LogEvent.RUN_INFO)
    stdout, stderr = capsys.readouterr()
    assert stdout == "summary\n" and bool(stderr) != has_jobs


@pytest.mark.parametrize("exception", [KeyboardInterrupt, SystemExit, None])
def test_a_run_that_fails_before_its_first_job_prints_no_summary(exception, capsys):
    with suppress(KeyboardInterrupt, SystemExit), open_handler():
        log_event(LogEvent.WORKFLOW_STARTED)
        if exception:
            raise exception
        LOGGER.error("locked")
    assert capsys.readouterr() == ("", "" if exception else "locked\n")


@pytest.mark.parametrize("dryrun", [False, True])
def test_a_command_that_executes_nothing_prints_snakemakes_messages(dryrun, capsys):
    with open_handler(dryrun=dryrun):
        if dryrun:
            log_event(LogEvent.WORKFLOW_STARTED)
        LOGGER.info("result")
    expected = "preamble\nresult\n"
    assert capsys.readouterr() == ((expected, "") if dryrun else ("", expected))
