description: Nine traffic lights are the agents, and each decides when its green phase ends.
world:
  kind: sumo
  network: {kind: grid, inflow: 400, cross_inflow: 150}
  step: 1
  light_group: light
steps: 600
repeat: 5
control: [light]
headline: [mean_trip_duration, arrived]
groups:
  human: {behaviour: sumo, capacity: 200}
  light:
    count: 9
    behaviour: longest-queue
    reward:  # every car on its lanes or outside costs; `queue` would pay for keeping them creeping
      - {kind: green_traffic, weight: -1}
      - {kind: red_traffic, weight: -1}
      - {kind: "madsim_agents.terms:backlog_share", weight: -1}
training:
  changes: {world: {kind: traffic}}
