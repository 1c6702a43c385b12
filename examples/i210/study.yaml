# Put Flow's I-210 network beside this file as i210.net.xml; docs/flow-smoothing.md says which.
extends: flow-smoothing
description: The transfer tests on five lanes of the I-210.
scenarios:
  - scenario: highway-smoothing
    overrides: {world.network: {net: i210.net.xml, routes: demand.rou.xml}, world.vehicle: null}
test:
  grid: {groups.aggressive.share: [0, 0.5]}
