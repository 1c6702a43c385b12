// One agent's signals, actions and rewards over time.

const HEADINGS = { action: "Actions", reward: "Reward and its terms", signal: "Signals" };
const AXIS_PIXELS = 44;

class Chart {
  constructor(pane, name) {
    const { kind, unit } = pane.run.columns[name];
    const title = kind === "signal" || name === kind ? name : name.slice(kind.length + 1);
    Object.assign(this, { pane, values: pane.run.values.get(name), now: element("output") });
    const canvas = element("canvas");
    canvas.onclick = ({ offsetX }) =>
      pane.player.seekShare((offsetX - AXIS_PIXELS) / (canvas.clientWidth - AXIS_PIXELS));
    this.layers = new Layered(canvas, (...given) => this.drawStill(...given));
    const caption = element("figcaption", element("span", unit ? `${title} (${unit})` : title), this.now);
    this.figure = element("figure", caption, canvas);
    this.figure.dataset.column = name;
  }

  draw() {
    const { run, player, selected, step } = this.pane;
    const [pen, x] = [this.layers.pen(), this.toX(player.time)];
    line(pen, INK, 1, [[x, 0], [x, pen.canvas.height]]);
    this.now.value = shown(this.values[run.rowAt(selected, step)]);
  }

  drawStill(pen, width, height) {
    const { run, player, episode, selected } = this.pane;
    const [first, end] = run.starts.slice(selected, selected + 2);
    const given = this.values.subarray(first, end).filter(Number.isFinite);
    const [low, high] = [Math.min, Math.max].map((pick) => given.reduce((a, b) => pick(a, b)));
    const toY = (value) => height - 5 - (high > low ? (value - low) / (high - low) : 0.5) * (height - 10);
    this.toX = (time) => AXIS_PIXELS + player.shareOf(time) * (width - AXIS_PIXELS - 1);
    pen.fillStyle = "#f4f5f7";
    pen.fillRect(AXIS_PIXELS, 0, width, height);
    Object.assign(pen, { strokeStyle: run.colourOf(selected), lineWidth: 1.25 }).beginPath();
    for (let row = first; row < end; row++) {
      const point = [this.toX(run.steps[row] * episode.dt), toY(this.values[row])];
      pen[Number.isNaN(this.values[row - 1]) ? "moveTo" : "lineTo"](...point);
    }
    pen.stroke();
    pen.font = FONT.replace("12px", "10px");
    for (const value of new Set([low, high])) label(pen, shown(value), AXIS_PIXELS - 4, toY(value), "right");
  }
}

class Inspector {
  constructor(pane, section) {
    Object.assign(this, { pane, charts: [], holder: section.querySelector(".charts") });
  }

  /** Every column must be loaded first, unless nobody is selected. */
  rebuild() {
    const { run, selected } = this.pane;
    this.charts = [];
    if (selected === null) {
      return this.holder.replaceChildren(element("p", "Click an agent to see what it saw, did and earned."));
    }
    this.holder.replaceChildren();
    const own = (name) => run.values.get(name).subarray(...run.starts.slice(selected, selected + 2));
    for (const [kind, heading] of Object.entries(HEADINGS)) {
      const charts = Object.keys(run.columns)
        .filter((name) => run.columns[name].kind === kind && own(name).some(Number.isFinite))
        .map((name) => new Chart(this.pane, name));
      const summed = kind === "reward" && run.every > 1 ? `, summed over up to ${run.every} steps` : "";
      if (charts.length) this.holder.append(element("h2", heading + summed), ...charts.map((c) => c.figure));
      this.charts.push(...charts);
    }
  }

  draw() {
    for (const chart of this.charts) chart.draw();
  }
}
