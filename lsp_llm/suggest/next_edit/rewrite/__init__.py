"""Has a model that was trained to edit rewrite the few lines around a place."""
