"""Fixtures of the contract tests.

The files in tests/samples/contracts were written by the code of commit a9310a1, except for the project of format 2 and
the files named after commit 0d746a0. They stand for users' files and scripts, so never regenerate or edit them.
"""

import shutil

import pytest
from support import SAMPLES_DIRECTORY


@pytest.fixture
def sample_directory(tmp_path):
    """A writable copy of the contract samples."""
    return shutil.copytree(SAMPLES_DIRECTORY / "contracts", tmp_path / "samples")
