"""The log probability of a text under an unmodified causal transformers model."""


def compute_sequence_logprob(reference, token_ids):
    """Return the summed log probability (nats) of every token after the first."""
    return reference.compute_log_probs(token_ids)[range(len(token_ids) - 1), token_ids[1:]].sum().item()


def compute_text_logprob(reference, text):
    """Return the log probability (nats) of `text` after the start token."""
    return compute_sequence_logprob(reference, reference.encode_text(text))
