description: Which learner takes two cars through a crossroads, when they may talk and their turns are hidden?
scenarios: [intent]
overrides: {messages.talk: {symbols: 3}}
learners: [rial, dial, som, maddpg, ps-maddpg]
steps: 2e4
seeds: 3
evaluations: 4
metrics: [collisions, arrived, mean_trip_duration]
validation: {episodes: 12}
test: {episodes: 60}
quick: {steps: 400, seeds: 2, evaluations: 1, validation: {episodes: 2}, test: {episodes: 4}}
