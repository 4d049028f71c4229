"""Conversion of score curves and training settings to and from their stored form."""

from collections.abc import Mapping

from bertology_gui.probes.config import ProbeConfig, TrainingConfig
from bertology_gui.stats.bootstrap import ScoreCurve
lazy from bertology_gui.probes.schema import StoredCurve, StoredProbeSettings, StoredSchedule


def serialize_curve(curve: ScoreCurve) -> StoredCurve:
    return StoredCurve(score=curve.score, low=curve.low, high=curve.high)


def deserialize_curve(stored_curve: StoredCurve) -> ScoreCurve:
    return ScoreCurve(score=stored_curve.score, low=stored_curve.low, high=stored_curve.high)


def serialize_curves(curves_by_measure: Mapping[str, ScoreCurve]) -> dict[str, StoredCurve]:
    return {measure: serialize_curve(curve) for measure, curve in curves_by_measure.items()}


def deserialize_curves(stored_curves: Mapping[str, StoredCurve]) -> dict[str, ScoreCurve]:
    return {measure: deserialize_curve(stored_curve) for measure, stored_curve in stored_curves.items()}


def serialize_settings(settings: ProbeConfig) -> StoredProbeSettings:
    return StoredProbeSettings(
        distance_rank=settings.distance_rank,
        depth_rank=settings.depth_rank,
        parser_rank=settings.parser_rank,
        hidden_units=settings.hidden_unit_count,
        tagger=_serialize_schedule(settings.linear_training),
        mlp=_serialize_schedule(settings.mlp_training),
        mix=_serialize_schedule(settings.mix_training),
        structural=_serialize_schedule(settings.structural_training),
        parser=_serialize_schedule(settings.parser_training),
        seed=settings.seed,
    )


def _serialize_schedule(schedule: TrainingConfig) -> StoredSchedule:
    return StoredSchedule(
        epochs=schedule.epoch_count,
        rate=schedule.learning_rate,
        weight_decay=schedule.weight_decay,
        least_steps=schedule.min_step_count,
        most_epochs=schedule.max_epoch_count,
    )
