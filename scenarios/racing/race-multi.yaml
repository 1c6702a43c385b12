description: Three learners race each other for a lap.
world: {kind: torcs, track: g-track-1, laps: 1}
control: [racer]
groups:
  racer:
    count: 3
    observe: [angle, ranges, track_position, speed, lateral_speed, vertical_speed, opponents]
    end: [backwards, stalled]
