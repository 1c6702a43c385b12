"""Moves, kicks and positions, which the action `skill` and the scripted players share."""
