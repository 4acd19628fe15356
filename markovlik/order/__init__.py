"""How far back a sequence remembers: tests, criteria and the fitted chain of any order."""

from markovlik.order.contexts import ContextTable
from markovlik.order.fitted import OrderFit, context_table, fit_order
from markovlik.order.parts import OrderByLength, OrderComparison, compare_orders, order_by_length
from markovlik.order.result import OrderSelection
from markovlik.order.selection import select_order

__all__ = [
    "ContextTable",
    "OrderByLength",
    "OrderComparison",
    "OrderFit",
    "OrderSelection",
    "compare_orders",
    "context_table",
    "fit_order",
    "order_by_length",
    "select_order",
]
