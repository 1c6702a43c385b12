description: Three attackers against a keeper and two defenders.
extends: soccer-1v1
groups:
  offense: {count: 3}
  defense: {count: 3, behaviour: defender}
