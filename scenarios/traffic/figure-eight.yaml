description: Fourteen cars share a crossing, one of them automated.
world:
  kind: sumo
  network: {kind: figure-eight, radius: 30}
steps: 3000
control: [av]
headline: [mean_speed, collisions]
groups:
  human:
    count: 13
    behaviour: {kind: idm, noise: 0.2}
  av:
    count: 1
    behaviour: idm
    reward: {mean_speed: 1, fuel: -1, speed_shortfall: -5, collided: -1e5}
training:
  changes: {world: {kind: traffic}}
