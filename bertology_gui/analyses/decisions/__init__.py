"""What any kind of model answers, and the score behind an answer. Other analyses build on it."""
