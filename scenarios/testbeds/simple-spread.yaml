description: Three particles must cover three landmarks, in mpe2's public task.
world: {kind: pettingzoo}
control: [agent]
training:
  steps: 8e5
  minutes: 15  # MADDPG needs fewer steps, and takes longer over each
  copies: 64
  episodes: 64
  evaluations: 6
  learners:
    ppo: &on_policy
      {hidden: [128, 128], lr: 2e-3, rollout: 1600, epochs: 4, batch: 512, gamma: 0.9, trace: 0.6, entropy: 0.01}
    mappo: *on_policy
    maddpg: &off_policy {hidden: [128, 128], lr: 2e-3, actor_lr: 1e-3, update_every: 12, gamma: 0.9}
    ps-maddpg: *off_policy
