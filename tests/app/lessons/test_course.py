"""The built-in course: what each step claims about the model must be what its view shows."""

from statistics import mean

import pytest
from support import get_panel_records


def get_values_by_key(panel, key_column, value_column, **required_values):
    """Map one column of the panel's table to another, in the rows whose columns have `required_values`."""
    return {
        row[key_column]: row[value_column] for row in get_panel_records(panel) if required_values.items() <= row.items()
    }


def get_column(panel, column):
    return [row[column] for row in get_panel_records(panel)]


def find_argmax(values_by_key):
    return max(values_by_key, key=values_by_key.get)


def get_undirected_edges(view):
    """Return each edge of the view's tree as a set of two words. The root is paired with None."""
    words_by_index = get_values_by_key(view.tree_panel, "index", "word")
    return [{row["word"], words_by_index.get(row["head"])} for row in get_panel_records(view.tree_panel)]


def check_tokenization(view):
    tokens_by_word = get_values_by_key(view.tier_panel, "word", "pieces")
    assert tokens_by_word["harpsichordist"].count("|") == 3
    assert tokens_by_word["unwrapped"] == "un | w | rapped"


def check_blank_predictions(view):
    assert get_column(view.prediction_panel, "word")[:3] == ["glass", "cup", "bowl"]


def check_highest_surprisal(view):
    assert find_argmax(get_values_by_key(view.tier_panel, "word", "surprisal")) == "violin"


def check_minimal_pair_margin(view):
    assert get_values_by_key(view.preference_panel, "sentence", "margin")["B"] > 10


def check_agreement_across_attractor(view):
    probabilities_by_word = get_values_by_key(view.prediction_panel, "word", "probability")
    assert probabilities_by_word["is"] > 100 * probabilities_by_word["are"]


def check_agreement_accuracy(view):
    (total_row,) = (row for row in get_panel_records(view.main_panel) if row["attractors"] == "All items")
    assert total_row["scored"] + total_row["not_scored"] == 200
    assert total_row["accuracy"] > 0.9


def check_next_word_head(view):
    rows = get_panel_records(view.head_panel)
    assert mean(row["weight"] for row in rows if row["to_index"] == row["from_index"] + 1) > 0.5


def check_object_to_verb_head(view):
    assert find_argmax(get_values_by_key(view.head_panel, "to", "weight", **{"from": "loaf"})) == "sold"


def check_prediction_after_ablation(view):
    assert get_column(view.prediction_panel, "word")[0] == "was"
    assert "without head 6-8" in view.prediction_panel.figure.caption


def check_homograph_tags(view):
    verb_labels_by_layer = get_values_by_key(view.labels_panel, "layer", "label", index=2)
    noun_labels_by_layer = get_values_by_key(view.labels_panel, "layer", "label", index=5)
    assert (verb_labels_by_layer[0], noun_labels_by_layer[0]) == ("NOUN", "NOUN")
    for layer in range(2, 9):
        assert (verb_labels_by_layer[layer], noun_labels_by_layer[layer]) == ("VERB", "NOUN"), layer


def check_nonce_word_tags(view):
    labels = list(get_values_by_key(view.labels_panel, "index", "label", layer=8).values())
    assert labels[1:5] == ["NOUN", "VERB", "DET", "NOUN"]


def check_control_task_peak(view):
    curves_by_measure = {
        measure: get_values_by_key(view.accuracy_panel, "layer", "score", measure=measure)
        for measure in get_column(view.accuracy_panel, "measure")
    }
    (control_curve,) = (curve for measure, curve in curves_by_measure.items() if "control" in measure.lower())
    highest_curve = max(curves_by_measure.values(), key=lambda curve: max(curve.values()))
    assert find_argmax(control_curve) <= 2 < find_argmax(highest_curve)


def check_subject_edge_is_present(view):
    assert {"lamp", "flickering"} in get_undirected_edges(view)


def check_subject_edge_is_absent(view):
    assert {"lamp", "flickering"} not in get_undirected_edges(view)


def check_single_root(view):
    assert get_column(view.tree_panel, "head").count(0) == 1


def check_saliency_extremes(view):
    scores_by_word = get_values_by_key(view.bar_panel, "word", "score", method="integrated-gradients")
    ranked_words = sorted(scores_by_word, key=scores_by_word.get)
    assert (ranked_words[0], ranked_words[-1]) == ("conductors", "violinist")


def check_gradient_saturation(view):
    first_point, *_, last_point = get_panel_records(view.interpolation_panel)
    assert first_point["word"] == "violinist"
    assert last_point["score"] - first_point["score"] > 3
    assert abs(last_point["tangent"] - first_point["tangent"]) < 1


def check_reduced_input(view):
    last_step = get_panel_records(view.reduction_panel)[-1]
    assert (last_step["text"], last_step["answer"]) == ("was", "was")


def check_typo_flips_answer(view):
    original_row, *edited_rows = get_panel_records(view.answer_panel)
    assert original_row["answer"] == "Canberra"
    assert any(row["flipped"] and row["rule"].startswith("Typo") for row in edited_rows)


def check_negation_is_ignored(view):
    assert get_column(view.prediction_panel, "word")[0] == "bird"


def check_competence_gap(view):
    assert min(get_values_by_key(view.chart_panel, "suite", "accuracy", competence="formal").values()) > 0.9
    (negation_row,) = (row for row in get_panel_records(view.chart_panel) if row["suite"] == "Negation")
    assert negation_row["low"] < 0.5


def check_nearest_neighbours(view):
    assert "cello" in get_column(view.neighbours_panel, "word")[:5]


def check_analogy_answers(view):
    words = get_column(view.answers_panel, "word")
    assert words[0] == "king"
    assert next(word for word in words if word not in ("man", "woman", "king")) == "queen"


def check_invented_name_type(view):
    assert find_argmax(get_values_by_key(view.types_panel, "type", "share")) == "Place"


CHECKS_BY_STEP_TITLE = {
    "Words become pieces": check_tokenization,
    "Guessing a blank": check_blank_predictions,
    "Surprisal": check_highest_surprisal,
    "A minimal pair": check_minimal_pair_margin,
    "An attractor": check_agreement_across_attractor,
    "Many items": check_agreement_accuracy,
    "A head that looks ahead": check_next_word_head,
    "A head that finds the verb": check_object_to_verb_head,
    "Does it matter?": check_prediction_after_ablation,
    "Context arrives": check_homograph_tags,
    "Words that it has never seen": check_nonce_word_tags,
    "The control": check_control_task_peak,
    "Distance as syntax": check_subject_edge_is_present,
    "Before any context": check_subject_edge_is_absent,
    "A tree for anything": check_single_root,
    "Why was, and not were?": check_saliency_extremes,
    "Where a gradient fails": check_gradient_saturation,
    "How little is enough?": check_reduced_input,
    "One typo": check_typo_flips_answer,
    "Not": check_negation_is_ignored,
    "Two kinds of competence": check_competence_gap,
    "Neighbours": check_nearest_neighbours,
    "Analogies": check_analogy_answers,
    "A name that does not exist": check_invented_name_type,
}


@pytest.mark.slow
def test_claim_of_every_course_step_holds(launch_app, bert_engine, monkeypatch, subtests):
    monkeypatch.setattr("bertology_gui.widgets.views.analysis_view._MAX_PREFETCH_WORD_COUNT", 0)
    user = launch_app()
    pane = user.window.lesson_pane
    visited_titles = []
    pane.show_lessons()
    while True:
        user.wait_for_long_jobs()
        visited_titles.append(pane.step.title)
        with subtests.test(pane.step.title):
            assert pane.step.question
            assert pane.warning_box.warnings == []
            CHECKS_BY_STEP_TITLE[pane.step.title](user.window.tabs.current_view)
        if not pane.next_button.isEnabled():
            break
        user.click_button(pane.next_button)
    assert visited_titles == list(CHECKS_BY_STEP_TITLE)
