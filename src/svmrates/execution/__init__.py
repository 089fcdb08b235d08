"""The planning of a study's jobs, the runner of those jobs, and its two schedulers."""
