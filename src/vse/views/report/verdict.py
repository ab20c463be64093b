"""Say in words which method did best on a run, and whether its lead is more than chance."""

from collections.abc import Callable

from vse.evaluation.comparison import Evaluation
from vse.views.tables import FEW


def verdict_on(evaluation: Evaluation, against: Callable[[str], Evaluation]) -> str:
    """`against` compares the methods again, with another one as the baseline."""
    aurocs = {name: method.auroc for name, method in evaluation.methods.items() if method.auroc is not None}
    if not aurocs:
        return f"The methods cannot be ranked until some {evaluation.unit} are right and some are wrong."
    best, *others = sorted(aurocs, key=lambda name: -aurocs[name])
    if not others:
        return f"Only {best} was computed, and its AUROC is {aurocs[best]:.3f}. Add others with vse run --methods."
    lead = f"{best} does best, with an AUROC of {aurocs[best]:.3f}."
    if min(evaluation.right, evaluation.wrong) < FEW:
        return f"{lead} With fewer than {FEW} right or wrong {evaluation.unit}, that may be chance."
    reports = (evaluation if evaluation.baseline == best else against(best)).methods
    differences = {name: reports[name].difference for name in others}
    close = [
        name for name, difference in differences.items() if not (difference and difference.ci and difference.ci[1] < 0)
    ]
    if not close:
        return f"{lead} Its lead over every other method is real: each paired 95 % interval leaves out 0."
    rest = " Its lead over the others is real." * (len(close) < len(others))
    return f"{lead} Its lead over {', '.join(close)} may be chance: the paired 95 % interval includes 0.{rest}"
