"""Text formats that several tasks read."""
