"""Training sentences rewritten in the form of address that corpora hardly have.

A rewrite gives up where it is unsure. None of this touches what a user is served.
"""
