"""The dialogs of the model, corpus and probe libraries, and of the vector cache."""
