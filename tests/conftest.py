import sys

import pytest


@pytest.fixture(autouse=True)
def _seed_pytorch():
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)
