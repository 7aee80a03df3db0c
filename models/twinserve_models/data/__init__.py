"""The examples that training and evaluation share: labelled texts and parallel corpora."""
