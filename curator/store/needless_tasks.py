from curator.store.rounds import needless_tasks

__all__ = ["needless_tasks"]
