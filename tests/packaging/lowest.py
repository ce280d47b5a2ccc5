"""Print pip constraints that hold each library spinsift uses at its lowest declared version."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["plot"] + extras["parquet"]:
    print(requirement.replace(">=", "=="))
