description: A car must turn left across a main road that has no lights, and SUMO does not give way for it.
world:
  kind: sumo
  network: {kind: intersection, control: priority, arm: 80, inflow: 300}
  step: 0.2
steps: 300
messages:
  nearby: {carries: [x, y, heading, speed], listeners: av, range: 60, inbox: 4}
control: [av]
headline: [av.arrived, av.mean_trip_duration, collisions]
groups:
  human: {behaviour: sumo}
  av:
    count: 1
    start: {route: sw, distance: 5}
    assists: {right_of_way: false}
    observe: [speed, x, y, leader_gap]
    reward: {alive: -0.1, fuel: -0.02, speed_shortfall: -1, collided: -1000}
training:
  changes: {world: {kind: traffic}}
