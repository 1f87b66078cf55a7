"""Carries out a call on input that has been read: nulls, groups, sampling and streams."""
