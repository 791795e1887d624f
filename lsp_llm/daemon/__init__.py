"""The process that owns the models and the cores, for all of one user's editors."""
