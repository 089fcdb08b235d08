"""The stated limits of a study. Beyond them it is refused before any job."""

MAX_CONFIGURATIONS, MAX_SHARDS, MAX_FITS = 5000, 50_000, 5 * 10**7
"""Planning, Snakemake's job graph and risks.csv stay within a workstation's memory."""
MAX_FIT_BYTES, MAX_FIT_DAYS = 512e9, 7
"""The memory of a large cluster node, and a long queue's time limit."""
