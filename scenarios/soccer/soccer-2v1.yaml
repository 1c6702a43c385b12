description: Two attackers against an expert keeper.
extends: soccer-1v0
groups:
  offense: {count: 2}
  defense: {count: 1, behaviour: expert-keeper}
