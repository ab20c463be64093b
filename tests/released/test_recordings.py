"""Today's code does what the release did."""

import pytest

from tests.released.harness.comparing import assert_kept
from tests.released.harness.recordings import RECORDINGS, observe, read_recording
from tests.released.scenarios import SCENARIOS
from tests.released.scenarios.runs import RUNS


@pytest.mark.parametrize("name", SCENARIOS)
def test_what_was_recorded_still_holds(name, tmp_path):
    assert_kept(read_recording(name), observe(SCENARIOS[name], tmp_path))


def test_no_recording_has_lost_its_scenario():
    recorded = {f"{path.parent.name}/{path.stem}" for path in RECORDINGS.glob("*/*.json")}
    assert recorded == {*SCENARIOS, *(f"runs/{name}" for name in RUNS)}
