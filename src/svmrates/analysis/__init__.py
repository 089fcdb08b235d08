"""The formats of the result files, and the statistics that turn risks into verdicts."""
