"""Training, evaluating and storing probes."""
