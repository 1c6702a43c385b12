description: Two attackers share the way to an empty goal.
extends: soccer-1v0
groups:
  offense: {count: 2}
training: {steps: 2e6}
