"""Encoder-decoder translators from a model hub, on CTranslate2. Only conversion needs torch."""
