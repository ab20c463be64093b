"""Print the lowest version of each library that the plain install allows, apart from those named as arguments."""

import sys
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for requirement in project["dependencies"]:
        if requirement.partition(">=")[0] not in sys.argv[1:]:
            print(requirement.replace(">=", "==", 1))
