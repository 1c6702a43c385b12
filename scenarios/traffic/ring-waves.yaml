description: Stop-and-go waves arise from nothing but noise among 22 human drivers.
world:
  kind: sumo
  network: {kind: ring, length: 260}
  step: 0.1
  assists: {safe_speed: false}  # SUMO's safe speed would hide the wave
steps: 9000
window: {start: -3000}
headline: [mean_speed, speed_std, episode_collisions]
groups:
  human:
    count: 22
    behaviour: {kind: idm, noise: 0.2}
    # A crash costs more than the others could gain from the freer road.
    reward:
      - speed
      - {kind: fuel, weight: -1}
      - {kind: speed_clipped, weight: -100}  # or all could floor it in step, bumper to bumper
      - {kind: collided, weight: -1e7}
training:
  changes: {world: {kind: traffic}}
