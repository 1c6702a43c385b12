description: In fog only the first of eight cars sees a stalled one. Can its warning prevent a pile-up?
world:
  kind: sumo
  network: {kind: highway, length: 700, lanes: 1, inflow: 0}
  assists: {safe_speed: false}
  sight: 85
  max_deceleration: 6
steps: 250
messages:
  warning: {size: 2, limit: 1000, range: 300, senders: car, listeners: car}
control: [car]
headline: [collisions]
groups:
  stalled: {count: 1, start: {distance: 500}, behaviour: constant}
  car:
    count: 8
    start: {distance: 300, spacing: {uniform: [26, 34]}, speed: 25}
    behaviour: {kind: wary, headway: 0.7, heed: 6, noise: 0.2}
    delay: 8
    observe: [x, speed, leader_gap, leader_speed]
    reward: {speed: 0.01, fuel: -0.02, collided: -1000}
training:
  changes: {world: {kind: traffic}}
