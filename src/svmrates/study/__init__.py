"""The study file: its schema, its plug-ins, and its grid of validated configurations."""
