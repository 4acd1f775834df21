"""Print a pyproject.toml's plugin entry points as a setup.cfg, which is what ament reads."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["project"]
print("[options.entry_points]")
for group, plugins in project["entry-points"].items():
    print(f"{group} =")
    for name, target in plugins.items():
        print(f"    {name} = {target}")
