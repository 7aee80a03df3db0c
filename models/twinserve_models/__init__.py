"""The models behind twinserve: a library that needs no web stack."""
