"""The check of a worst case's class and risk, which shares no code with the search."""
