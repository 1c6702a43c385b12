"""The scenarios that ship with madsim."""
