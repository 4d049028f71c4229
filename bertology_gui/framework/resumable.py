"""Processes many items in cached chunks, so that a run reports partial results and resumes after cancellation."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from bertology_gui.framework.score_store import ScoreStore, compute_digest
from bertology_gui.progress import Progress

_TARGET_CHUNK_SECONDS = 2
_MAX_CHUNK_SIZE = 500
_PARTIAL_RESULT_INTERVAL_SECONDS = 3


def run_resumable[T](
    items: Sequence[T],
    settings: object,
    get_item_key: Callable[[T], object],
    compute_values: Callable[[Sequence[T], Progress], Sequence[Any]],
    record_value: Callable[[T, Any], None],
    build_partial_result: Callable[[int], Any],
    progress: Progress,
    initial_chunk_size: int = 8,
) -> None:
    """Pass each item and its value to `record_value`, reading the value from the store or else computing it.

    Values must be JSON-serializable. `settings` and `get_item_key` together must cover everything that a value depends
    on. `build_partial_result` receives the number of items that remain. Chunks start at `initial_chunk_size` items.
    """
    store = ScoreStore(settings)
    pending_items = []
    for start in range(0, len(items), _MAX_CHUNK_SIZE):
        progress.yield_to_scheduler()
        keyed_items = [(compute_digest(get_item_key(item)), item) for item in items[start : start + _MAX_CHUNK_SIZE]]
        cached_values = store.read_values([key for key, _ in keyed_items])
        for key, item in keyed_items:
            if key in cached_values:
                record_value(item, cached_values[key])
            else:
                pending_items.append((key, item))

    computed_count = 0
    chunk_size = initial_chunk_size
    is_resumed = len(pending_items) < len(items)
    # A resumed run reports its cached values immediately.
    last_report_time = -math.inf if is_resumed else time.monotonic()
    while computed_count < len(pending_items):
        remaining_count = len(pending_items) - computed_count
        if time.monotonic() - last_report_time > _PARTIAL_RESULT_INTERVAL_SECONDS:
            progress.on_partial_result(build_partial_result(remaining_count))
            last_report_time = time.monotonic()
        keys, chunk = zip(*pending_items[computed_count : computed_count + chunk_size], strict=True)
        start_time = time.monotonic()
        chunk_progress = progress.create_subtask(
            1 - remaining_count / len(items), 1 - (remaining_count - len(chunk)) / len(items)
        )
        chunk_progress.report_fraction(0)
        values = compute_values(chunk, chunk_progress)
        store.write_values(dict(zip(keys, values, strict=True)))
        for item, value in zip(chunk, values, strict=True):
            record_value(item, value)
        # Large chunks fill the batches, but cancellation discards the chunk in progress.
        if time.monotonic() - start_time < _TARGET_CHUNK_SECONDS:
            chunk_size = min(2 * chunk_size, _MAX_CHUNK_SIZE)
        computed_count += len(chunk)
