"""The measures that training and evaluation share."""
