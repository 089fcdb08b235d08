"""Lin, Zeng and Chang (2017): their tables, their lemmas, and the scoreboard of their claims."""
