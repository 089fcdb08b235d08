"""The implementations of `design.Basis`, and their designs."""
