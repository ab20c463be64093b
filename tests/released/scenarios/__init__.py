"""A scenario uses the package as a user would, and returns what it saw. Each has a recording of its name."""

from tests.released.scenarios import asking, continuing, extending, faults, scoring, serving, studies, surface

SCENARIOS = {
    f"{module.__name__.rpartition('.')[2]}/{scenario.__name__}": scenario
    for module in (asking, continuing, extending, faults, scoring, serving, studies, surface)
    for scenario in module.SCENARIOS
}
