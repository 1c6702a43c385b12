description: The same controller meets only mismatches that make the system unstable.
extends: linear-system
groups:
  controller: {}
  adversary: {behaviour: destabiliser}
