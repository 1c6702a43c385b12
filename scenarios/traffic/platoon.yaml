description: Does the leader's dip in speed grow or shrink along eight cars with cooperative cruise control?
world:
  kind: sumo
  network: {kind: highway, length: 2000, lanes: 1, inflow: 0}
  assists: {safe_speed: false}
steps: 600
messages:
  ahead: {carries: acceleration, hears: leader}
control: [follower, tail]
metrics:
  dip: {kind: scaled, signal: speed, around: 25, by: -1, reduce: max}
headline: [leader.dip, tail.dip, collisions]
groups:
  leader: {count: 1, start: {distance: 250, speed: 25}, behaviour: braking}
  follower: &follower
    count: 7
    start: {distance: 223, spacing: 27, speed: 25}
    behaviour: cacc
    delay: 2
    reward:
      pace: {kind: squared, signal: speed, around: 25, weight: -0.1}
      jolts: {kind: squared, signal: acceleration, weight: -0.1}
      tailgating: {kind: below, signal: leader_gap, value: 15, weight: -2}
      collided: -1e5
  tail: {<<: *follower, count: 1, start: {distance: 34, speed: 25}}
training:
  changes: {world: {kind: traffic}}
