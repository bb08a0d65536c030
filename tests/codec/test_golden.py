"""Files written by version 1 must decode to the same pixels for ever, on every machine.

Never regenerate golden/: if these tests fail, the change has broken people's files.
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import dnt_reference
import numpy as np
import pytest

import divnorm as dn
from divnorm.codec import fixed
from divnorm.samples import photograph

GOLDEN = Path(__file__).parent / "golden"
EXPECTED = json.loads((GOLDEN / "pixels.json").read_text())


def fingerprint(pixels):
    digest = hashlib.sha256(pixels.astype(pixels.dtype.newbyteorder("<")).tobytes()).hexdigest()
    return f"{pixels.dtype.name} {pixels.shape} {digest}"


def decode_all():
    return {name: fingerprint(dn.decode((GOLDEN / name).read_bytes())) for name in EXPECTED}


@pytest.fixture
def restore_threads():
    yield
    dn.set_threads(None)


@pytest.mark.usefixtures("restore_threads")
def test_any_number_of_threads_reads_and_writes_the_same():
    files = set()
    for threads in (1, 2, 5):
        dn.set_threads(threads)
        assert decode_all() == EXPECTED
        files.add(dn.encode(photograph(), quality=30))
    assert len(files) == 1


def test_a_processor_without_vector_extensions_reads_the_same():
    settings = os.environ | {"NUMBA_CPU_NAME": "generic"}
    output = subprocess.check_output(
        [sys.executable, __file__], env=settings | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
    assert json.loads(output) == EXPECTED


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "large.dnt"])
def test_the_specification_reads_the_same(name):
    assert fingerprint(dnt_reference.decode((GOLDEN / name).read_bytes())) == EXPECTED[name]


def test_no_table_entry_is_near_a_tie():
    assert all(np.abs(table % 1 - 0.5).min() > 1e-6 for table in fixed.EXACT_TABLES)


if __name__ == "__main__":
    print(json.dumps(decode_all()))
