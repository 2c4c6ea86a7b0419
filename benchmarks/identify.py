"""`plan identify` beside `plan connect` on public data. Needs CURATOR_DATA.

python benchmarks/identify.py
"""

import os
import time
from pathlib import Path

from curator import Project
from curator_datasets import cards

CASES = {
    "ml-100k": (10, 20, 50, 76, 100),
    "snap-ego-facebook": (20,),
    "fb15k-237": (20,),
    "gowalla-lightgcn": (20,),
}


def timed_plan(project, objective, rank):
    start = time.perf_counter()
    return project.plan(objective, rank=rank).to_dict(), time.perf_counter() - start


def main():
    print("dataset rank free_directions tasks optimal heaviest_load seconds connect_tasks time_over_connect")
    for name, ranks in CASES.items():
        card, project = cards()[name], Project()
        project.import_(
            *(Path(os.environ["CURATOR_DATA"], name, file) for file in card.files), **card.options
        )
        for objective in ("connect", "identify"):
            project.plan(objective, rank=2)  # loads the compiled loops
        for rank in ranks:
            (plan, seconds), (peer, peer_seconds) = (
                timed_plan(project, objective, rank) for objective in ("identify", "connect")
            )
            figures = (plan[key] for key in ("free_directions", "tasks", "optimal", "heaviest_load"))
            print(
                name,
                rank,
                *figures,
                f"{seconds:.1f}",
                peer["tasks"],
                f"{seconds / peer_seconds:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
