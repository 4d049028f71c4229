"""The bar in which the user types a sentence or a pair."""
