from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: float
    quantity: int


def total_quantity(items: list[Item]) -> int:
    return sum(item.quantity for item in items)


def total_value(items: list[Item]) -> float:
    """Each item's price times its quantity, summed."""
    return
