description: Does a player trained against diverse adversaries hold on the bandit's hard cases?
extends: robust-linear
scenarios: [bandit]
learners: {none: null}
test:
  grid:
    groups.adversary.behaviour:  # five means and then five deviations, from −1 to 1
      nominal: null
      stable: null
      unstable: null
      uniform: random
      needle: {kind: constant, value: [-1, -1, -1, -1, 1, 1, 1, 1, 1, 1]}
      low needle: {kind: constant, value: [-1, -1, -1, -1, 0, 1, 1, 1, 1, 1]}
      high needle: {kind: constant, value: [0, 0, 0, 0, 1, 1, 1, 1, 1, 1]}
      ladder: {kind: constant, value: [-1, -0.5, 0, 0.5, 1, 1, 1, 1, 1, 1]}
