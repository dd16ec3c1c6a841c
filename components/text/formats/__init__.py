"""File formats that the readers of several tasks share."""
