description: One automated car damps the waves of 21 human drivers.
extends: ring-waves
warmup: 3000  # the wave forms while the automated car still drives like the others
steps: 6000
control: [av]
groups:
  human: {count: 21}
  av:
    count: 1
    warmup_behaviour: {kind: idm, noise: 0.2}
    behaviour: {kind: follower-stopper, speed: 4.5}
    reward: {mean_speed: 1.0}
