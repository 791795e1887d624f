"""Documents as values: a snapshot, the edits between two, and spans that follow them."""
