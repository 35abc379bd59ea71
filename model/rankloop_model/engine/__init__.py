"""How a model starts from the order and the score of the team's own search engine."""
