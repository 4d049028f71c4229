"""The worker's scheduling: replacement, interruption, pausing and errors."""

import queue
import threading
import time
import weakref

import pytest

from bertology_gui.engine.worker import Job, Worker


@pytest.fixture
def worker():
    events = queue.Queue()
    worker = Worker(lambda job, event, payload: events.put((event, payload)))
    worker.get_next_event = lambda: events.get(timeout=30)
    yield worker
    worker.close()
    assert events.empty()


def create_blocking_function(start_event, release_event=None):
    """Return a job function that sets `start_event`, then runs until it is cancelled or `release_event` is set."""

    def run_until_released(progress):
        start_event.set()
        while not (release_event and release_event.is_set()):
            progress.raise_if_cancelled()
            time.sleep(0.001)
        return "long"

    return run_until_released


def test_new_job_cancels_the_job_with_the_same_key(worker):
    start_event = threading.Event()
    worker.submit_job(Job("view", create_blocking_function(start_event), 0))
    start_event.wait()
    worker.submit_job(Job("view", lambda _: "new", 0))
    assert worker.get_next_event() == ("done", "new")


def test_interrupted_job_restarts_after_a_higher_priority_job(worker):
    start_event = threading.Event()
    release_event = threading.Event()
    worker.submit_job(Job("hidden", create_blocking_function(start_event, release_event), 0))
    start_event.wait()

    def release_other_job(_):
        release_event.set()
        return "urgent"

    worker.submit_job(Job("visible", release_other_job, 1))
    assert [worker.get_next_event(), worker.get_next_event()] == [("done", "urgent"), ("done", "long")]


def test_failure_is_reported_and_the_next_job_runs(worker):
    worker.submit_job(Job("a", lambda _: 1 / 0, 0))
    worker.submit_job(Job("b", lambda _: "fine", 0))
    assert isinstance(worker.get_next_event()[1], ZeroDivisionError)
    assert worker.get_next_event() == ("done", "fine")


def test_long_running_job_resumes_after_a_higher_priority_job(worker):
    calls = []
    start_event = threading.Event()
    release_event = threading.Event()

    def run_with_pauses(progress):
        calls.append(progress)
        start_event.set()
        while not release_event.wait(0.001):
            progress.yield_to_scheduler()
        return len(calls)

    worker.submit_job(Job("corpus", run_with_pauses, 0, is_long_running=True))
    start_event.wait()
    worker.submit_job(Job("view", lambda _: "urgent", 1))
    assert worker.get_next_event() == ("done", "urgent")
    release_event.set()
    assert worker.get_next_event() == ("done", 1)


def test_stored_error_does_not_reference_the_jobs_model():
    class FakeModel:
        pass

    def create_failing_job(model):
        return Job("key", lambda _: (model, 1 / 0), 1)

    errors = queue.Queue()
    model = FakeModel()
    worker = Worker(lambda _, __, error: errors.put(error))
    model_reference = weakref.ref(model)
    worker.submit_job(create_failing_job(model))
    error = errors.get(timeout=10)
    worker.close()
    del model
    assert model_reference() is None and "in <lambda>" in error.__notes__[0]
