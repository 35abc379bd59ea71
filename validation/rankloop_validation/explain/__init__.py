"""What a model does with its features, found by scoring rows and by nothing else.

A model is a black box here, in which a row's score may depend on the rest of its search. So
whatever is changed, the whole search is scored again.
"""
