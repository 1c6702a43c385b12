"""PettingZoo, Gymnasium and vector faces of the step loop."""
