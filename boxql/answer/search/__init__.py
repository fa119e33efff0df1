"""Answers a Question by search over ids: the plan, its rows, and the witness of each."""
