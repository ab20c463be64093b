"""EigenScore (Chen et al., 2024): how widely the samples spread in the model's middle layer."""

from vse.sources.base.estimators import estimator
from vse.sources.base.evidence import Evidence
from vse.sources.samples.reply_states import STATES, mean_log_determinant, states_of_clean_samples

RIDGE = 1e-3


@estimator("eigenscore", needs=["clean", STATES], range="log 0.001 upwards", formats=["text", "choices"])
def eigenscore(evidence: Evidence) -> float:
    """The mean log-eigenvalue of the covariance between the samples' middle hidden states."""
    states = states_of_clean_samples(evidence, "middle")
    return mean_log_determinant(states - states.mean(axis=1, keepdims=True), RIDGE)
