"""One progress bar for a run, weighted by each job's estimated seconds."""

import sys
import threading
import time

from tqdm import tqdm

REFRESH_SECONDS, FILE_REFRESH_SECONDS = 0.5, 30.0
"""On a terminal, and where each refresh adds a line to a file."""
PRIOR_SECONDS = 10.0
"""For about this long, the remaining time follows the estimate more than the observed speed."""


class ProgressBar:
    """A bar that a thread redraws until `close`. Add to `completed_seconds` as jobs end."""

    def __init__(self, total_seconds: float, cores: int, is_hidden: bool = False) -> None:
        self.total_seconds, self.cores = max(total_seconds, 1e-9), cores
        self.completed_seconds = 0.0
        self.start_time, self.last_update_seconds = time.monotonic(), 0.0
        self.display = tqdm(
            total=self.total_seconds,
            desc=tqdm.format_interval(self.total_seconds / cores),
            bar_format="{percentage:3.0f}%|{bar:30}| {elapsed} elapsed, about {desc} left",
            file=sys.stderr,
            disable=is_hidden,
        )
        self.is_closed = threading.Event()
        self.thread = threading.Thread(target=self._refresh_until_closed, daemon=True)
        self.thread.start()

    def _refresh(self) -> None:
        completed = min(self.completed_seconds, self.total_seconds)
        elapsed = time.monotonic() - self.start_time
        # A job counts only when it ends, and the estimate must not rise meanwhile.
        if completed != self.display.n:
            self.display.n, self.last_update_seconds = completed, elapsed
        time_ratio = (self.last_update_seconds + PRIOR_SECONDS) / (
            completed + PRIOR_SECONDS * self.cores
        )
        remaining = (self.total_seconds - completed) * time_ratio
        remaining = max(remaining - (elapsed - self.last_update_seconds), remaining / 4)
        self.display.set_description_str(tqdm.format_interval(remaining))

    def _refresh_until_closed(self) -> None:
        is_interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
        while not self.is_closed.wait(REFRESH_SECONDS if is_interactive else FILE_REFRESH_SECONDS):
            self._refresh()

    def close(self) -> None:
        self.is_closed.set()
        self.thread.join()
        self._refresh()
        self.display.close()
