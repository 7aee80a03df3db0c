"""Formal training sentences rewritten as informal ones, which corpora hardly have.

A rewrite gives up where it is unsure. None of this touches what a user is served.
"""
