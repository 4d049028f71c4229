"""A short run of the random user. tests/benchmarks/random_use.py makes a long one."""

import pytest
from random_user import RandomUser


@pytest.mark.qt_no_exception_capture
def test_random_actions_cause_no_error_and_no_stale_result(launch_app, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    random_user = RandomUser(tmp_path, seed=0)
    random_user.run(250)
    assert random_user.failures == []
    for counter_name in ("results checked", "figures checked", "generated control", "model"):
        assert random_user.action_counts[counter_name] > 0, counter_name
