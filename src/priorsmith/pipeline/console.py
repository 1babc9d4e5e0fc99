"""What a run shows while it works: a progress bar, and faults. Snakemake's log has the rest."""

import logging
import sys
from collections.abc import Callable
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from priorsmith.core.progress import progress

_PREPARING = (
    *("Building DAG", "Using shell", "Conda environments", "Singularity containers", "Group jobs"),
    *("Config file", "Assuming unrestricted"),
)
_PREPARING_EVENTS = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.RUN_INFO)
# A local job says for itself why it failed.
_ECHOES = ("returned non-zero exit status", "At least one job did not", "Exiting because a job")


class Console(logging.Filter):
    """Stands before Snakemake's terminal. `when_idle` is called if there is nothing to do."""

    def __init__(self, workflow: Any, when_idle: Callable[[], None]) -> None:
        super().__init__()
        self._workflow, self._when_idle = workflow, when_idle
        self._bar: Any = None
        self._failed: set[int] = set()
        asked = workflow.output_settings
        self._silent = bool(asked.quiet)
        self._filters = not (asked.dryrun or asked.verbose or asked.printshellcmds)
        for handler in logger.handlers if workflow.is_main_process else ():
            if handler.name == "DefaultStreamHandler":
                handler.filters.insert(0, self)

    def start(self) -> None:
        if self._filters and not self._silent:
            self._bar = progress("Running", len(self._workflow.dag), "job")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def filter(self, record: logging.LogRecord) -> bool:
        event, text = getattr(record, "event", None), str(record.msg)
        if text.startswith("Nothing to be done") and not self._workflow.dryrun:
            self._when_idle()
        if not self._filters:
            return True
        if record.levelno < logging.WARNING:
            if self._bar is None:
                return event not in _PREPARING_EVENTS and not text.startswith(_PREPARING)
            self._advance(event, vars(record))
            return False
        if self._bar is not None and sys.stderr.isatty():
            self._bar.clear()
        if event == LogEvent.JOB_ERROR and self._workflow.local_exec:
            self._say_failure(vars(record))
            return False
        return not (self._workflow.local_exec and any(echo in text for echo in _ECHOES))

    def _advance(self, event: LogEvent | None, news: dict[str, Any]) -> None:
        if event == LogEvent.JOB_INFO:
            self._bar.set_postfix_str(news["rule_name"], refresh=False)
            self._bar.update(0)
        elif event == LogEvent.PROGRESS:
            self._bar.total = news["total"]
            self._bar.update(news["done"] - self._bar.n)

    def _say_failure(self, job: dict[str, Any]) -> None:
        if job["jobid"] not in self._failed:
            self._failed.add(job["jobid"])
            logs = "".join(f" Its log is {path}" for path in job["log"][:1])
            print(f"The job {job['rule_name']} failed.{logs}", file=sys.stderr)
