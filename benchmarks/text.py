from collections.abc import Sequence


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the longest common prefix."""
    shortest = min(len(first), len(second))
    return next((at for at in range(shortest) if first[at] != second[at]), shortest)
