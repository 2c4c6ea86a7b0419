from curator.store.database import now
from curator.store.rounds import retire_tasks

__all__ = ["now", "retire_tasks"]
