"""The world `sumo`: real SUMO, through libsumo or TraCI."""
