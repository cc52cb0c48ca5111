"""Reference data that is not ours to commit. Tests that need it skip where it is absent."""

import json
import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("WHEATDET_SHARED", REPOSITORY.parent / "shared")).resolve()
_REQUIRED = os.environ.get("WHEATDET_REQUIRE_SHARED") == "1"  # then they fail without it
needs_shared = pytest.mark.skipif(
    not (_REQUIRED or SHARED.is_dir()), reason=f"no reference data in {SHARED}; set WHEATDET_SHARED"
)


def vector_cases(prefix):
    files = sorted((SHARED / "vectors").glob(f"{prefix}*.json"))
    cases = [case for path in files for case in json.loads(path.read_text())["cases"]]
    return cases or [pytest.param(None, marks=needs_shared)]
