"""Scenario files: reading, overriding, checking and drawing their random values."""
