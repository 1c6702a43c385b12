// The clock and the controls, which all runs on the page share.

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100];
const [MOST_MARKS, MOST_NAMES] = [300, 6];
const control = (id) => document.getElementById(id);

class Player {
  constructor(runs) {
    document.title = runs.map((run) => run.scenario).join(" beside ");
    this.panes = runs.map((run) => new Pane(this, run));
    const withDiagram = runs.filter((run) => run.along);
    this.topSpeed = Math.max(...withDiagram.map((run) => largest(run.values.get(run.scenes[0].speed))));
    this.count = Math.min(...runs.map((run) => run.episodes.length));
    runs[0].episodes.slice(0, this.count).forEach(({ number, events }, index) => {
      const names = [...new Set(events.map((event) => event.name))];
      control("episode").append(new Option([number, ...names].join(" · "), index));
    });
    control("speed").append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed)));

    control("episode").onchange = ({ target }) => this.show(Number(target.value));
    control("scrub").oninput = ({ target }) => this.seek(Number(target.value));
    control("play").onclick = () => this.play(!this.playing);
    onchange = ({ target }) => target.matches(":hover") && target.blur(); // the keys are the clock's again
    onresize = () => this.seek(this.time);
    onkeydown = (event) => this.press(event);
    this.show(0);
    control("speed").value = SPEEDS.find((x) => x >= Math.max(1, (this.span[1] - this.span[0]) / 120)) ?? 100;
  }

  show(index) {
    const episodes = this.panes.map((pane) => pane.run.episodes[index]);
    const ends = episodes.flatMap(({ steps, dt }) => steps.map((step) => step * dt));
    this.span = [Math.min(...ends), Math.max(...ends)];
    Object.assign(control("scrub"), { min: this.span[0], max: this.span[1] });
    this.panes.forEach((pane, i) => pane.show(episodes[i]));
    this.markEvents();
    this.seek(this.span[0]);
  }

  /** Events of one kind that would overlap share a mark. */
  markEvents() {
    const marks = new Map();
    for (const { run, episode } of this.panes) {
      for (const { name, step, track } of episode.events) {
        const time = step * episode.dt;
        const key = `${name} ${Math.round(this.shareOf(time) * MOST_MARKS)}`;
        if (!marks.has(key)) marks.set(key, { name, time, who: new Set() });
        marks.get(key).who.add(this.panes.length > 1 ? `${run.names[track]} in ${run.folder}` : run.names[track]);
      }
    }
    control("marks").replaceChildren();
    for (const { name, time, who } of marks.values()) {
      const mark = control("marks").appendChild(element("button"));
      mark.title = `${name} at ${shown(time)} s: ${[...who].slice(0, MOST_NAMES).join(", ")}`;
      mark.dataset.event = name;
      mark.style.left = `${100 * this.shareOf(time)}%`;
      mark.onclick = () => this.seek(time);
    }
  }

  shareOf(time) {
    return (time - this.span[0]) / (this.span[1] - this.span[0] || 1);
  }

  seekShare(share) {
    this.seek(this.span[0] + share * (this.span[1] - this.span[0]));
  }

  seek(time) {
    this.time = control("scrub").value = clamp(time, ...this.span);
    const ticks = [...new Set(this.panes.map((pane) => pane.episode.dt))];
    const step = ticks.length > 1 ? "" : `, step ${Math.floor(this.time / ticks[0] + 1e-4)}`;
    const seconds = this.time.toFixed(Math.min(...ticks) < 0.1 ? 2 : 1);
    control("clock").value = `${seconds} s${step}${this.time < 0 ? " (warm-up)" : ""}`;
    for (const pane of this.panes) pane.draw();
  }

  play(playing) {
    this.playing = playing;
    control("play").textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.frame);
    if (!playing) return;
    if (this.time >= this.span[1]) this.seek(this.span[0]);
    const advance = (before) => (now) => {
      this.seek(this.time + ((now - (before ?? now)) / 1000) * control("speed").value);
      if (this.time >= this.span[1]) this.play(false);
      else this.frame = requestAnimationFrame(advance(now));
    };
    this.frame = requestAnimationFrame(advance());
  }

  press(event) {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.target.matches("select, [type=checkbox]") || !(way || event.key === " ")) return;
    event.preventDefault();
    const { dt } = this.panes[0].episode;
    this.play(!way && !this.playing);
    if (way) this.seek((Math.round(this.time / dt) + way) * dt);
  }
}

new Player(await Promise.all(DATA.runs.map((run) => new Recording(run).open())));
document.body.dataset.ready = "";
