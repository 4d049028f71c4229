"""Generated answers: a conversation, and a table of questions marked against references."""
