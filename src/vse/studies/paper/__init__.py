"""The paper's studies. Each is a function of a workspace, whose keyword parameters are the study's own options."""

from collections.abc import Callable

from vse.studies.findings import Findings
from vse.studies.paper import ablation, locality, purity, regions, sweep, visual_entropy, wording

STUDIES: dict[str, Callable[..., Findings]] = {
    "visual-entropy": visual_entropy.study,
    "purity": purity.study,
    "wording": wording.study,
    "locality": locality.study,
    "regions": regions.study,
    "ablation": ablation.study,
    "sweep": sweep.study,
}
