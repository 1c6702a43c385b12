description: Six boats cross a current, each to its own berth.
world: {kind: harbour, current: {uniform: [-0.4, 0.4]}}
steps: 200
headline: [berthings, collisions]
groups:
  launch: {count: 3, top_speed: 2.5}
  dinghy: {count: 3, top_speed: 1.5}
