"""The tables, figures and text of a report, made from result files alone."""
