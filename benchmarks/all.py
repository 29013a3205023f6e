"""Every benchmark of the docs. Its argument is a folder of the larger public studies."""

import subprocess
import sys
from pathlib import Path

BUDGETS = {"digits": "20kB", "watch": "13kB", "adult": "106kB", "credit_default": "", "office_occupancy": ""}
BUDGETS |= {"tep": "346kB", "dsa": "247kB", "fashion": "1MB"}
SEEDS = {"digits": 3, "watch": 3, "adult": 3, "tep": 1, "dsa": 1, "fashion": 1}


def main():
    found = {name: name for name in ("digits", "watch")}
    found |= {
        path.name: str(path)
        for folder in sys.argv[1:]
        for path in Path(folder).iterdir()
        if path.name not in found
    }

    def studies(settings):
        return [f"{found[name]}={value}".rstrip("=") for name, value in settings.items() if name in found]

    scripts = {
        "accuracy": studies(BUDGETS),
        "baselines": studies(SEEDS),
        "scale": [],
        "interfaces": [],
        "deployment": [],
        "live": [],
        "detection": [found["tep"], "normal"] if "tep" in found else None,
        "solver": [],
        "stated_errors": studies(dict.fromkeys(("watch", "dsa", "tep", "office_occupancy"), "")),
        "estimation": [],
    }
    for script, arguments in scripts.items():
        if arguments is not None:
            print(f"## {script}.py\n", flush=True)
            subprocess.run([sys.executable, f"{script}.py", *arguments], check=True)


if __name__ == "__main__":
    main()
