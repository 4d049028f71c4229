"""Loading a model from a name, a directory, or the objects of transformers."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

from bertology_gui.api.model import Model
from bertology_gui.engine.hub.library import DEFAULT_MODEL, locate_model
from bertology_gui.errors import InputError
from bertology_gui.framework.library_corpora import PathLike
from bertology_gui.warning import issue_warning
lazy from bertology_gui.engine.core import Engine


class _SavedModel:
    """A temporary copy of a model and its tokenizer, which is deleted with this object.

    The engine replaces modules of the model that it runs, so it must not be given the caller's own object.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        temporary_directory = tempfile.mkdtemp(prefix="bertology-")
        weakref.finalize(self, shutil.rmtree, temporary_directory, ignore_errors=True)
        # Results name the model by its directory.
        self.directory = Path(temporary_directory, Path(model.name_or_path).name.strip(".") or type(model).__name__)
        model.save_pretrained(self.directory)
        tokenizer.save_pretrained(self.directory)


def load_model(model: PathLike | Any = DEFAULT_MODEL, tokenizer: Any = None, *, device: str = "auto") -> Model:
    """Load `model`: a name in the library, a directory, or a transformers model with its `tokenizer`.

    Nothing is downloaded, and a transformers model is copied and left unchanged. `device` is auto, cpu, cuda or mps.
    """
    if isinstance(model, str | os.PathLike):
        if tokenizer is not None:
            raise InputError(f"tokenizer goes with a transformers model object; got the model name {model!r}.")
        # A wrong name should not cost the seconds that importing torch takes.
        locate_model(os.fspath(model))
        return Model(Engine(os.fspath(model), device, issue_warning))
    if not hasattr(model, "save_pretrained") or not hasattr(tokenizer, "save_pretrained"):
        raise InputError(
            "model must be a name, a directory, or a transformers model with its tokenizer; "
            f"got {type(model).__name__} and {type(tokenizer).__name__}."
        )
    saved_model = _SavedModel(model, tokenizer)
    return Model(Engine(str(saved_model.directory), device, issue_warning), saved_model)
