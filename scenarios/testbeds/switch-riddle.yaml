description: Three prisoners must learn from one bulb when all have been in its room.
world: switch-riddle
messages:
  bulb: {symbols: 2, when: in_room}
control: [prisoner]
groups:
  prisoner: {behaviour: tallying}
training:
  steps: 8e5
  copies: 64
  episodes: 2000
  evaluations: 5
  learners:
    rial: &recurrent {gamma: 1}
    dial: *recurrent
