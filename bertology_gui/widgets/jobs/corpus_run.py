"""Running an analysis of a corpus: a preview on a sample first, and saving the probes that it trains."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bertology_gui.errors import InputError
from bertology_gui.framework.corpus_analysis import run_with_preview
from bertology_gui.framework.spec import AnySpec
from bertology_gui.probes import library
from bertology_gui.progress import Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


class CorpusRun:
    """The run function of a corpus job. `probes_path` is the file of the probes that it has saved, if any."""

    def __init__(self, spec: AnySpec, has_preview: bool) -> None:
        self._spec = spec
        self._has_preview = has_preview
        self._preview_probes_path: Path | None = None
        self.probes_path: Path | None = None

    def __call__(self, engine: Engine, request: Any, progress: Progress) -> Any:
        saving_progress = replace(
            progress, on_partial_result=lambda result: progress.on_partial_result(self._save_probes(result))
        )
        if self._has_preview:
            return self._save_probes(run_with_preview(self._spec.run, engine, request, saving_progress))
        return self._save_probes(self._spec.run(engine, request, saving_progress))

    def _save_probes(self, result: Any) -> Any:
        """Save newly trained probes and return `result`, with a warning if they were not saved.

        Those of a preview are deleted once the whole corpus's replace them.
        """
        if not self._spec.trains_probes or not result.is_newly_trained:
            return result
        if result.provenance.ablated_heads:
            return replace(result, notices=("Probes trained with ablated heads are not saved.", *result.notices))
        existing_paths = library.list_user_probes()
        try:
            self.probes_path = library.save_to_library(result.probes)
        except InputError as error:
            return replace(result, notices=(f"The probes could not be saved. {error}", *result.notices))
        if self._preview_probes_path and self._preview_probes_path != self.probes_path:
            with suppress(InputError):
                library.delete_probe_file(self._preview_probes_path)
        if result.corpus_sample.is_sample and self.probes_path not in existing_paths:
            self._preview_probes_path = self.probes_path
        return result
