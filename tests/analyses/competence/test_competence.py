"""The built-in suites of formal and functional competence."""

from support import get_table_records

from bertology_gui.analyses import competence


def test_bert_formal_accuracy_exceeds_functional_accuracy(bert_engine):
    rows = get_table_records(competence.run(bert_engine, competence.CompetenceRequest()).build_table())
    formal_accuracies = [row["accuracy"] for row in rows if row["competence"] == "formal"]
    functional_accuracies = [row["accuracy"] for row in rows if row["competence"] == "functional"]
    assert min(formal_accuracies) > 0.9 > max(functional_accuracies)
    assert min(row["scored"] for row in rows) >= 22
