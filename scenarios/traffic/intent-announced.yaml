description: At the same crossroads, how much time is saved when each car announces its turn?
extends: intent
messages:
  intent: {carries: turn}
