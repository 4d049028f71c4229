"""A loaded model, with a method for each analysis."""

from collections.abc import Iterable

from bertology_gui.analyses.attention.spec import ATTENTION
from bertology_gui.analyses.attribution.spec import FAITHFULNESS, INTERPOLATION, SALIENCY, SALIENCY_TABLE
from bertology_gui.analyses.competence.spec import COMPETENCE
from bertology_gui.analyses.concordance.spec import SEARCH, SENSES
from bertology_gui.analyses.context_ablation.spec import CONTEXT_ABLATION, INCREMENTAL_CONTEXT
from bertology_gui.analyses.embedding_maps.spec import CORPUS_MAP, LAYER_SIMILARITY, LIST_MAP
from bertology_gui.analyses.entity_typing.spec import ENTITY, ENTITY_SCORES
from bertology_gui.analyses.experiment.spec import PAIR_CHECK, PAIR_EVALUATION, STIMULUS_CHECK
from bertology_gui.analyses.generation.spec import CONVERSATION, QUESTION_TABLE
from bertology_gui.analyses.heads.spec import HEADS
from bertology_gui.analyses.input_reduction.spec import REDUCTION
from bertology_gui.analyses.interventions.spec import HEAD_ABLATION, PATCHING
from bertology_gui.analyses.minimal_pairs.spec import MINIMAL_PAIR
from bertology_gui.analyses.nli_heuristics.spec import HEURISTICS
from bertology_gui.analyses.overview.spec import OVERVIEW
from bertology_gui.analyses.parsing.spec import PARSING, SYNTAX, TREE_COMPARISON, TREES
from bertology_gui.analyses.perturbation.spec import FLIP_RATES, PERTURBATION
from bertology_gui.analyses.prediction.spec import PREDICTION
from bertology_gui.analyses.probing.spec import PROBING, TAGGING
from bertology_gui.analyses.reading.spec import READING
from bertology_gui.analyses.static_embeddings.spec import ANALOGY, ANALOGY_SCORES, NEIGHBOURS
from bertology_gui.analyses.surprisal.spec import SURPRISAL
from bertology_gui.api.runner import AnalysisRunner, create_method
from bertology_gui.engine.inputs import HeadId


class Model(AnalysisRunner):
    """What `load_model` returns. Each method takes the fields of its analysis's Request, and returns an `Analysis`."""

    def without(self, heads: Iterable[HeadId]) -> Model:
        """Return a model with the same weights and exactly these (layer, head) pairs ablated. Both count from 1."""
        return Model(self.engine.without(heads), self._files_owner)

    def __repr__(self) -> str:
        ablation = f" without {list(self.engine.ablated_heads)}" if self.engine.ablated_heads else ""
        return f"<Model {self.engine.entry.title}{ablation} on {self.engine.device}>"

    # Sentences.
    annotate_words = create_method(OVERVIEW)
    predict = create_method(PREDICTION)
    score = create_method(SURPRISAL)
    score_running_text = create_method(READING)
    attention = create_method(ATTENTION)
    tag_words = create_method(TAGGING)
    parse = create_method(TREES)
    compare_trees = create_method(TREE_COMPARISON)
    trace_trees = create_method(SYNTAX)

    # Corpora.
    probe_labels = create_method(PROBING)
    probe_trees = create_method(PARSING)
    evaluate_heads = create_method(HEADS)

    # Explanations and interventions.
    compute_saliency = create_method(SALIENCY)
    compute_saliency_table = create_method(SALIENCY_TABLE)
    evaluate_faithfulness = create_method(FAITHFULNESS)
    interpolate_word = create_method(INTERPOLATION)
    reduce_input = create_method(REDUCTION)
    ablate_heads = create_method(HEAD_ABLATION)
    patch_activations = create_method(PATCHING)

    # Experiments.
    compare_sentences = create_method(MINIMAL_PAIR)
    evaluate_pairs = create_method(PAIR_EVALUATION)
    check_pairs = create_method(PAIR_CHECK)
    check_stimuli = create_method(STIMULUS_CHECK)

    # Challenges.
    evaluate_nli_heuristics = create_method(HEURISTICS)
    perturb = create_method(PERTURBATION)
    measure_flip_rates = create_method(FLIP_RATES)
    extend_context = create_method(INCREMENTAL_CONTEXT)
    ablate_context = create_method(CONTEXT_ABLATION)
    generate_answers = create_method(CONVERSATION)
    evaluate_answers = create_method(QUESTION_TABLE)
    evaluate_competence = create_method(COMPETENCE)

    # Words.
    find_neighbours = create_method(NEIGHBOURS)
    solve_analogy = create_method(ANALOGY)
    evaluate_analogies = create_method(ANALOGY_SCORES)
    map_corpus = create_method(CORPUS_MAP)
    map_word_list = create_method(LIST_MAP)
    compare_layers = create_method(LAYER_SIMILARITY)
    search_corpus = create_method(SEARCH)
    cluster_senses = create_method(SENSES)
    type_entity = create_method(ENTITY)
    evaluate_entity_typing = create_method(ENTITY_SCORES)
