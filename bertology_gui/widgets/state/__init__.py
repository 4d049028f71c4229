"""The state that the views share: session, selection, corpus, stimuli and probes."""
