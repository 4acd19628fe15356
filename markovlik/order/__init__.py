"""How far back a sequence remembers: the tests and the criteria of order."""

from markovlik.order.parts import OrderByLength, OrderComparison, compare_orders, order_by_length
from markovlik.order.result import OrderSelection
from markovlik.order.selection import select_order

__all__ = [
    "OrderByLength",
    "OrderComparison",
    "OrderSelection",
    "compare_orders",
    "order_by_length",
    "select_order",
]
