"""Saving a head analysis as JSON, and loading the analyses in resources/heads."""

import json
from functools import cache
from pathlib import Path

from bertology_gui.analyses.heads import HeadsResult, MentionHead, RelationHead
from bertology_gui.formats.files import write_text
from bertology_gui.framework.corpus_analysis import CorpusSample
from bertology_gui.framework.result import Provenance
from bertology_gui.resources import get_resource_path
lazy from bertology_gui.analyses.heads.schema import StoredCorpusSample, StoredHeadsResult, StoredProvenance

_STORED_DECIMALS = 5


def save_heads_result(result: HeadsResult, path: Path) -> None:
    """Write `result` without its sentences, options or notices, with every float rounded."""
    text = json.dumps(_serialize_result(result).to_document())
    rounded_document = json.loads(text, parse_float=lambda literal: round(float(literal), _STORED_DECIMALS))
    write_text(path, json.dumps(rounded_document, separators=(",", ":")) + "\n")


@cache
def load_built_in_heads(fingerprint: str) -> HeadsResult | None:
    """Return the built-in analysis of the model with this `Engine.fingerprint`, if there is one."""
    for path in get_resource_path("heads").glob("*.json"):
        text = path.read_text(encoding="utf-8")
        if fingerprint in text:
            return _deserialize_result(StoredHeadsResult.from_document(json.loads(text)))
    return None


def _serialize_result(result: HeadsResult) -> StoredHeadsResult:
    provenance = result.provenance
    sample = result.corpus_sample
    return StoredHeadsResult(
        provenance=StoredProvenance(
            model=provenance.model,
            revision=provenance.revision,
            device=provenance.device,
            is_causal=provenance.is_causal,
            options={},
            seed=provenance.seed,
            version=provenance.version,
            heads_off=provenance.ablated_heads,
        ),
        notices=(),
        study=StoredCorpusSample(
            corpus=sample.corpus_title,
            origin=sample.split_description,
            words=sample.word_counts_by_split,
            is_sample=sample.is_sample,
        ),
        fingerprint=result.fingerprint,
        relations=list(result.relation_heads),
        accuracies=result.accuracies_by_relation,
        statistics=result.statistics,
        uniform=result.uniform_statistics,
        plane=result.embedding_2d,
        mentions=list(result.mention_heads),
        mention_accuracies=result.accuracies_by_mention_kind,
    )


def _deserialize_result(stored_result: StoredHeadsResult) -> HeadsResult:
    stored_provenance = stored_result.provenance
    stored_sample = stored_result.study
    return HeadsResult(
        provenance=Provenance(
            model=stored_provenance.model,
            revision=stored_provenance.revision,
            device=stored_provenance.device,
            is_causal=stored_provenance.is_causal,
            request=None,
            seed=stored_provenance.seed,
            version=stored_provenance.version,
            ablated_heads=stored_provenance.heads_off,
        ),
        notices=(),
        corpus_sample=CorpusSample(
            corpus_title=stored_sample.corpus,
            split_description=stored_sample.origin,
            word_counts_by_split=stored_sample.words,
            is_sample=stored_sample.is_sample,
        ),
        fingerprint=stored_result.fingerprint,
        relation_heads=[RelationHead(*row) for row in stored_result.relations],
        accuracies_by_relation=stored_result.accuracies,
        statistics=stored_result.statistics,
        uniform_statistics=stored_result.uniform,
        embedding_2d=stored_result.plane,
        mention_heads=[MentionHead(*row) for row in stored_result.mentions],
        accuracies_by_mention_kind=stored_result.mention_accuracies,
    )
