description: One attacker must find the ball and score in an empty goal.
world: soccer
steps: 500
control: [offense]
groups:
  offense: {count: 1, behaviour: attacker}
