import sys

import pytest
from browser import chromium, profile, server, visit
from hypothesis import settings

__all__ = ["chromium", "profile", "server", "visit"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

MAIN = sys.modules["__main__"]


@pytest.fixture(autouse=True)
def own_main():
    """AppTest leaves its script as `__main__`, which a spawned process would then run."""
    sys.modules["__main__"] = MAIN
