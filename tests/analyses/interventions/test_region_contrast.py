"""The choice of the word, foil and patch source for a region of an item."""

from bertology_gui.analyses.interventions.region_contrast import find_region_contrast


def test_alternative_is_selected_from_the_most_similar_condition():
    versions = [
        ("The key", "to the door", "is", ""),
        ("The keys", "to the gates", "are", ""),
        ("The key", "to the doors", "is", ""),
    ]
    contrast = find_region_contrast(versions, 1, False)
    assert contrast == ("The key to the door is", 4, ["door", "doors"], "The keys to the gates are")
    assert find_region_contrast(versions, 3, False) is None


def test_condition_with_an_empty_region_is_skipped():
    contrast = find_region_contrast([("We saw", "", "today"), ("We saw", "the owl", "today")], 1, False)
    assert contrast == ("We saw the owl today", 2, ["the"], "")
