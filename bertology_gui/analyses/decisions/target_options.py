"""The options that say which answer of a model to explain."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.decisions.target_resolution import RUNNER_UP, resolve_focus
from bertology_gui.framework.common_options import declare_word_index
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

TARGET_POSITION_OPTION = declare_word_index("--position", "the word to predict or to tag, counted from 1")
TARGET_OPTION = Option("--target", "a word, label or answer (default: the model's own)")
FOIL_OPTION = Option("--foil", f"the target rather than this; among labels also {RUNNER_UP}")


@dataclass(frozen=True)
class TargetRequest(Options):
    """The base of the requests about one prediction: `target` against `foil`, each a word, label or span of a passage.

    The default target is the masked word, or else the model's answer. `word_index` is the 0-based index of the word
    to predict or tag.
    """

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    word_index: Annotated[int | None, TARGET_POSITION_OPTION] = None
    target: Annotated[str, TARGET_OPTION] = ""
    foil: Annotated[str, FOIL_OPTION] = ""


def locate_target[RequestT: TargetRequest](engine: Engine, request: RequestT) -> RequestT:
    """Return `request` with its `word_index` at the word that its `target` names, unless it has a `word_index`."""
    if request.word_index is not None:
        return request
    word_index, target = resolve_focus(engine, request.sentence, request.target)
    return replace(request, word_index=word_index, target=target)
