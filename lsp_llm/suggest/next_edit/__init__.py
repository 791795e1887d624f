"""Where the work goes on: from the recent edits to the next one, in this file or another."""
