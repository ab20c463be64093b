"""A faster float32 product for the few rows of a decoding step on a CPU."""

from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

MOST_ROWS = 32


class WeightsFirst(TorchFunctionMode):  # type: ignore[misc]
    """MKL copies the right-hand matrix into its own layout on every call, so the small one should stand there."""

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        if function is functional.linear and not options and type(arguments[1]) is torch.nn.Parameter:
            rows, weights, *bias = arguments
            if rows.ndim == 3 and rows.shape[1] == 1 and 1 < len(rows) <= MOST_ROWS:
                product = (weights @ rows[:, 0].T).T.contiguous()[:, None]
                return product if not bias or bias[0] is None else product + bias[0]
        return function(*arguments, **options or {})
