"""The one step loop, and all that acts on signals and actions in any world."""
