"""The soccer world on a real install of HFO."""
