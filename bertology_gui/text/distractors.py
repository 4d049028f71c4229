"""Generating a distractor: a sentence that resembles the answer to an English question, but has another topic."""

import random
import re

from bertology_gui.resources import read_toml
from bertology_gui.text.answers import contains_phrase
from bertology_gui.text.formatting import capitalize_first

_COPULA = r"is|are|was|were"
_AUXILIARY = rf"{_COPULA}|do|does|did|has|have|had|can|could|will|would|should|may|might|must"
# Each question phrase, the type of its answer (a key in edits.toml), and the template for that answer.
_QUESTION_TYPES = (
    (r"how (?:many|much)", "number", "{}"),
    (r"how long", "duration", "for {}"),
    (r"how (?:old|far|big|large|high|tall|often)", "number", "{}"),
    (r"(?:in )?(?:what|which) (?:year|date|decade|century)|when", "time", "in {}"),
    (r"what(?= (?:percentage|amount|number)| (?:is|was) the (?:population|number|percentage))", "number", "{}"),
    (r"where", "place", "in {}"),
    (r"whose", "person", "{}'s"),
    (r"whom?", "person", "{}"),
    (r"why", "reason", "because of {}"),
    (r"how", "thing", "with {}"),
    (r"what|which", "thing", "{}"),
)
_QUESTION_PHRASE = re.compile("|".join(rf"\b({pattern})\b" for pattern, *_ in _QUESTION_TYPES), re.IGNORECASE)


def _perturb_question(question: str, passage: str, rng: random.Random) -> str:
    """Replace the names and numbers in `question` or, if it has none, one word with its antonym."""
    word_lists = read_toml("edits.toml")["distractor"]
    names = [name for name in word_lists["names"] if name not in passage] or word_lists["names"]
    names = rng.sample(names, len(names))

    def get_replacement(match: re.Match[str]) -> str:
        names.append(names.pop(0))
        return str(int(match[0]) + rng.randint(1, 3)) if match[0].isdecimal() else names[-1]

    perturbed_question = re.sub(r"\b\d{1,9}(?!\d)|(?<=\W)(?!I\b)[A-Z]\w*(?: [A-Z]\w*)*", get_replacement, question)
    if perturbed_question != question:
        return perturbed_question
    antonym_pairs = [pair.split("/") for pair in word_lists["opposites"].split()]
    antonyms_by_word = {antonym: word for word, antonym in antonym_pairs} | dict(antonym_pairs)
    pattern = rf"\b(?:{'|'.join(antonyms_by_word)})\b"
    return re.sub(pattern, lambda match: antonyms_by_word[match[0]], question, count=1)


def generate_distractor(question: str, passage: str, seed: int) -> str | None:
    """Return a distractor, or None if `question` cannot be perturbed, since the sentence would then answer it."""
    rng = random.Random(f"{seed} {question}")
    question = re.sub(r"(?i)^(what|who)['’]s", r"\1 is", question.rstrip(" ?."))
    perturbed_question = _perturb_question(question, passage, rng)
    phrase_match = _QUESTION_PHRASE.search(perturbed_question)
    if perturbed_question == question or not phrase_match:
        return None
    _, answer_type, template = _QUESTION_TYPES[(phrase_match.lastindex or 1) - 1]
    candidates = read_toml("edits.toml")["distractor"]["answers"][answer_type]
    unmentioned_candidates = [candidate for candidate in candidates if not contains_phrase(passage, candidate)]
    answer = template.format(rng.choice(unmentioned_candidates or candidates))
    prefix = perturbed_question[: phrase_match.start()].strip()
    suffix = perturbed_question[phrase_match.end() :].strip()
    inversion_match = re.fullmatch(rf"((?:\S+ ){{0,4}}?)({_AUXILIARY}) (.+)", suffix)
    if inversion_match and len(prefix.split()) <= 1:
        noun, auxiliary, remainder = inversion_match.groups()
        counted_noun = noun if answer_type == "number" else ""
        # If a verb directly follows the auxiliary, the question phrase is the subject.
        if re.match(r"\w+(?:ed|en)\b|(?:not|be)\b", remainder):
            phrases = [prefix, answer, counted_noun, auxiliary, remainder]
        else:
            has_participle = re.search(r"(?:ed|en|lt|pt)\b", remainder)
            needs_copula = re.fullmatch(_COPULA, auxiliary) and template == "{}" and not has_participle
            phrases = [remainder, auxiliary if needs_copula else "", prefix.lower(), answer, counted_noun]
    else:
        phrases = [prefix, answer, suffix]
    return capitalize_first(" ".join(" ".join(phrases).split())) + "."
