// All that the page shows of one run.

class Pane {
  constructor(player, run) {
    Object.assign(this, { player, run, selected: null, following: false });
    this.root = document.getElementById("pane").content.firstElementChild.cloneNode(true);
    document.querySelector("main").append(this.root);
    const part = (this.part = (name) => this.root.querySelector(name));
    part("h1").append(DATA.runs.length > 1 ? `${run.folder}: ${run.scenario}` : run.scenario);
    part(".description").append(run.description);
    part(".stage").hidden = !run.scenes[0].agent;
    part(".diagram").hidden = !run.along;
    this.root.classList.toggle("partial", run.partial);
    for (const { name, colour } of run.groups) {
      const seats = Object.entries(run.players).filter(([who]) => who.replace(/_\d+$/, "") === name);
      const entry = element("li", seats.map((seat) => seat.join(": ")).join("; "));
      entry.style.setProperty("--colour", colour);
      part(".legend").append(entry);
    }
    this.stage = new Stage(this, part(".stage"));
    this.inspector = new Inspector(this, part(".inspector"));
    this.pictures = [this.stage, this.inspector, ...(run.along ? [new Diagram(this, part(".diagram"))] : [])];
    part(".agent").onchange = ({ target }) => this.select(target.value ? Number(target.value) : null);
    part(".follow").onchange = ({ target }) => this.follow(target.checked);
  }

  get scene() {
    return this.run.scenes[this.episode.scene];
  }

  /** A run that ends before its neighbour stays at its end. */
  get step() {
    return clamp(Math.round((this.player.time / this.episode.dt) * 1e4) / 1e4, ...this.episode.steps);
  }

  /** The agent of the same name stays selected. */
  show(episode) {
    const { run, part } = this;
    const name = run.names[this.selected];
    const [first, end] = episode.tracks;
    const tracks = Array.from({ length: end - first }, (_, i) => first + i);
    const byName = new Intl.Collator("en", { numeric: true }).compare;
    part(".agent").replaceChildren(new Option("nobody", ""));
    for (const track of tracks.sort((a, b) => byName(run.names[a], run.names[b]))) {
      part(".agent").append(new Option(run.names[track], track));
    }
    this.episode = episode;
    this.stage.fit();
    if (this.following) this.stage.closeUp();
    this.describe();
    this.choose(tracks.find((track) => run.names[track] === name) ?? null);
  }

  async select(track) {
    await this.run.load(Object.keys(this.run.columns));
    this.choose(track);
    this.draw();
  }

  choose(track) {
    this.selected = track;
    this.part(".agent").value = track ?? "";
    this.part(".follow").disabled = track === null;
    this.inspector.rebuild();
  }

  follow(following) {
    this.following = this.part(".follow").checked = following;
    if (following) this.stage.closeUp();
    this.draw();
  }

  draw() {
    for (const picture of this.pictures) picture.draw();
  }

  describe() {
    const { run, episode, part, player } = this;
    const notes = [
      run.partial && "This run is partial: it stopped early, or was still under way",
      episode.seed && `Seed ${episode.seed}`,
      run.every > 1 && `One step in ${run.every} is shown`,
      run.recorded > player.count && `The page shows ${player.count} of ${run.recorded} episodes`,
    ];
    part(".notes").textContent = notes.filter(Boolean).join(" · ");

    const groups = run.groups.map(({ name }) => [name, (metric) => episode.metrics[`${name}.${metric}`]]);
    const columns = [
      ...(groups.length > 1 ? [["all", (metric) => episode.metrics[metric]]] : []),
      ...groups,
      ...(run.recorded > 1 ? [[`all, mean of ${run.recorded} episodes`, (metric) => run.metrics[metric]]] : []),
    ];
    const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
    const rows = [...Object.entries(run.metricUnits), ["return", ""]].map(([metric, unit]) =>
      row("td", [unit ? `${metric} (${unit})` : metric, ...columns.map(([, read]) => shown(read(metric)))]),
    );
    part("table").replaceChildren(row("th", ["", ...columns.map(([name]) => name)]), ...rows);
    part(".metrics").hidden = run.partial;
  }
}
