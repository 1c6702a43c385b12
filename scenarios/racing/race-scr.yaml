description: A long race alone, for a client of `madsim serve --scr`.
extends: race-solo
world: {laps: 20}
