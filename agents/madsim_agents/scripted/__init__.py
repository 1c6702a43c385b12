"""Scripted behaviours."""
