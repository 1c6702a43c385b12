description: The seat is the keeper's, against two attackers.
extends: soccer-2v1
control: [defense]
training: {changes_for: {qmix: {groups: {defense: {act: [skill]}}}}}
