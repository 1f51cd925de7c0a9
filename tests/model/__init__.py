"""A model of who wrote every line, and random stories that hold the product to it. See ../test_model.py.

`truth` is the record, and imports nothing of the product. `stage` holds the files and the clock, `work` plays the
agents and the user, `rewinds` plays the restores, `laws` compares the answers, and `stories` deals the moves.
"""
