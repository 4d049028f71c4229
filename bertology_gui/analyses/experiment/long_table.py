"""Builds an experiment's scores in long format, with one row for each item, condition and region."""

from collections.abc import Iterator, Mapping, Sequence

from bertology_gui.analyses.experiment.suite_scores import SuiteScores
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.formats.tables.output import Cell, Table, disambiguate_heading, parse_numeric_cell

_STANDARD_COLUMNS = ("item", "condition", "region", "text", "surprisal", "pieces", "group", "model")


def get_factor_headings(stimuli: Stimuli) -> dict[str, str]:
    """Return the long table's heading by factor. A one-factor design uses the column "condition" instead."""
    factors = (factor for suite in stimuli.suites if len(suite.factors) > 1 for factor in suite.factors)
    return {factor: f"{factor} (factor)" if factor.lower() in _STANDARD_COLUMNS else factor for factor in factors}


def build_long_table(stimuli: Stimuli, scores_by_model: Mapping[str, Sequence[SuiteScores]]) -> Table:
    """Return a row for each non-empty region and each sheet row that contains it, with that row's covariates."""
    sheet = stimuli.sheet
    headings_by_factor = get_factor_headings(stimuli)
    reserved_headings = {heading.lower() for heading in (*_STANDARD_COLUMNS, *headings_by_factor.values())}
    covariate_indices = [
        index
        for index in sheet.find_columns(
            ColumnRole.PHENOMENON, ColumnRole.ATTRACTORS, ColumnRole.CRITICAL_WORD, ColumnRole.OTHER, ColumnRole.FACTOR
        )
        if sheet.roles[index] != ColumnRole.FACTOR or sheet.headings[index].lower() not in reserved_headings
    ]

    def generate_item_rows(model_name: str, scores: SuiteScores, item_index: int) -> Iterator[Sequence[Cell]]:
        suite = scores.suite
        item = suite.items[item_index]
        for condition_index, (condition, levels) in enumerate(suite.levels.items()):
            levels_by_factor = dict(zip(suite.factors, levels, strict=True))
            factor_cells = [levels_by_factor.get(factor) for factor in headings_by_factor]
            scored_regions = zip(
                suite.regions,
                item.versions.get(condition, ()),
                scores.surprisal[item_index, condition_index].tolist(),
                scores.token_counts[item_index, condition_index].tolist(),
                strict=False,
            )
            for region, text, surprisal, token_count in scored_regions:
                if not text:
                    continue
                cells = (item.name, condition, region, text, surprisal, token_count or None, suite.name, model_name)
                for row_index in item.get_rows(condition, region):
                    covariates = (parse_numeric_cell(sheet.rows[row_index][index]) for index in covariate_indices)
                    yield *cells, *factor_cells, *covariates

    def generate_rows() -> Iterator[Sequence[Cell]]:
        for model_name, model_scores in scores_by_model.items():
            for scores in model_scores:
                for item_index in scores.completed_indices:
                    yield from generate_item_rows(model_name, scores, item_index)

    covariate_headings = (disambiguate_heading(sheet.headings[index], reserved_headings) for index in covariate_indices)
    return Table((*_STANDARD_COLUMNS, *headings_by_factor.values(), *covariate_headings), generate_rows)
