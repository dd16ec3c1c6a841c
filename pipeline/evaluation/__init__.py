"""Scoring sets, and the intervals and paired tests of those scores."""
