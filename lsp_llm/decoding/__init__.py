"""Pure functions over logits and tokens."""
