"""The declaration of a sentence's annotation tiers. It has no command."""

from typing import TYPE_CHECKING

from bertology_gui.analyses.overview import OverviewRequest, OverviewResult, run
from bertology_gui.framework.options import Options
from bertology_gui.framework.spec import AnalysisSpec
lazy from bertology_gui.analyses.overview.plot import plot_tiers

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure


class OverviewSpec(AnalysisSpec[OverviewRequest, OverviewResult, Options]):
    """Annotate each word with its tokens and, where the model can, its part of speech, tag and surprisal (bits)."""

    name = "annotate_words"
    request_type = OverviewRequest
    run = staticmethod(run)

    def plot_result(self, result: OverviewResult, display_options: Options) -> Figure:
        return plot_tiers(result)


OVERVIEW = OverviewSpec()
SPECS = (OVERVIEW,)
