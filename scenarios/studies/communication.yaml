description: Do RIAL and DIAL learn to use the switch riddle's bulb?
scenarios: [switch-riddle]
learners: [dial, rial]
steps: 8e5
seeds: 5
evaluations: 5
validation: {episodes: 2000}
test: {episodes: 10000}
quick: {steps: 3e4, seeds: 2, evaluations: 1, test: {episodes: 500}}
