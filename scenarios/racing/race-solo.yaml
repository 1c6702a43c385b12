description: One car alone for three laps.
world: {kind: torcs, track: g-track-1, laps: 3}
control: [racer]
groups:
  racer: {count: 1, behaviour: racer}
