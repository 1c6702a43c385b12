description: Three particles must cover three landmarks, in mpe2's public task.
world: {kind: pettingzoo}
control: [agent]
