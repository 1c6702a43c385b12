description: From the back of the grid, one car must pass a blocker and two steady cars.
world: {kind: torcs, track: g-track-1, laps: 2}
control: [racer]
groups:
  steady: {count: 2, races: false, behaviour: {kind: constant-speed, speed: 25}}
  blocker: {races: false, behaviour: blocker}
  racer:
    observe: [angle, ranges, track_position, speed, lateral_speed, vertical_speed, opponents]
    reward: {progress: 1, overtook: 50, leading: 200, damage_taken: -0.1}
    end: [leading, backwards, stalled]
