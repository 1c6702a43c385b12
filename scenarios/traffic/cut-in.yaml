description: A car passes, cuts in a few metres ahead, and slows down.
world:
  kind: sumo
  network: {kind: highway, length: 700, lanes: 2, inflow: 0}
  assists: {safe_speed: false, safe_changes: false}
steps: 200
control: [av]
metrics:
  least_gap: {kind: leader_gap, reduce: min}
headline: [collisions, av.least_gap, av.mean_speed]
groups:
  intruder:
    count: 1
    start: {distance: 30, lane: 1, speed: 27}
    behaviour:
      - {kind: braking, at: {uniform: [4, 6]}, dip: 12, deceleration: 4, pause: 4}
      - {kind: cutting-in, gap: {uniform: [2, 8]}}
  av:
    count: 1
    start: {distance: 40, speed: 22}
    behaviour: {kind: idm, speed: 22}
    delay: 5
    observe: [speed, leader_gap, leader_speed, left_leader_gap, left_leader_speed]
    reward: {speed: 0.01, fuel: -0.02, collided: -100}
training:
  changes: {world: {kind: traffic}}
