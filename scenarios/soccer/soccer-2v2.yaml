description: Two attackers against a keeper and a defender.
extends: soccer-1v1
groups:
  offense: {count: 2}
  defense: {count: 2, behaviour: defender}
