"""A source of evidence as a plug-in: on an invoice, the net amount and the tax must add up to the total.

Try: vse check invoices/oak.pdf '{"net": 288, "tax": 57.6, "total": 288}' --plugin sums.py
"""

import vse

NAMES = ["total", "net", "tax"]


@vse.source("sum", formats=["json"])
def net_and_tax_make_the_total(answer):
    """Whether net + tax = total, to the cent."""
    total, net, tax = (answer.values.get(name) for name in NAMES)
    if not all(isinstance(amount, int | float) for amount in (total, net, tax)):
        return
    expected = round(net + tax, 2)
    if abs(total - expected) < 0.005:
        yield vse.Finding(units=NAMES, doubt=0, text=f"{net} + {tax} is {total}.")
    else:
        yield vse.Finding(
            units=NAMES, doubt=0.9, text=f"{net} + {tax} is {expected}, not {total}.", suggestion=expected
        )
