// Every agent's position along the road over time, coloured by its speed.

const SLOW_TO_FAST = [[165, 0, 38], [240, 100, 60], [250, 215, 125], [110, 175, 210], [40, 60, 150]];
const STROKE_METRES = 6;
const MARGINS = { left: 58, right: 72, top: 18, bottom: 38 };

function speedColour(share) {
  const at = clamp(share, 0, 0.9999) * (SLOW_TO_FAST.length - 1);
  const [low, high] = SLOW_TO_FAST.slice(Math.floor(at));
  return low.map((value, i) => value + (high[i] - value) * (at % 1));
}
const SPEED_COLOURS = Array.from({ length: 256 }, (_, i) => speedColour(i / 255));

function largest(values, [first, end] = [0, values.length]) {
  let top = 0;
  for (let row = first; row < end; row++) if (values[row] > top) top = values[row];
  return top || 1;
}

class Diagram {
  constructor(pane, section) {
    Object.assign(this, { pane, canvas: section.querySelector("canvas") });
    this.layers = new Layered(this.canvas, (...given) => this.drawStill(...given));
    this.canvas.onclick = ({ offsetX }) => {
      const share = (offsetX - MARGINS.left) / (this.canvas.clientWidth - MARGINS.left - MARGINS.right);
      pane.player.seekShare(share);
    };
  }

  draw() {
    const { player, episode, selected } = this.pane;
    const pen = this.layers.pen([episode.number, selected]);
    const x = this.toX(player.time);
    line(pen, INK, 1.5, [[x, MARGINS.top], [x, this.canvas.clientHeight - MARGINS.bottom]]);
  }

  drawStill(pen, width, height) {
    const { run, episode, scene, player, selected } = this.pane;
    const { left, top } = MARGINS;
    const [right, bottom] = [width - MARGINS.right, height - MARGINS.bottom];
    const furthest = largest(run.along, episode.tracks.map((track) => run.starts[track]));
    this.toX = (time) => left + player.shareOf(time) * (right - left);
    const toY = (metres) => bottom - (metres / furthest) * (bottom - top);
    const place = (row) => [this.toX(run.steps[row] * episode.dt), toY(run.along[row])];
    const laps = (row) => Math.abs(run.along[row + 1] - run.along[row]) > furthest / 2;

    this.plot(pen, place, laps, clamp(toY(0) - toY(STROKE_METRES), 2, 6));
    if (selected !== null) {
      Object.assign(pen, { strokeStyle: INK, lineWidth: 1.25 }).beginPath();
      for (let row = run.starts[selected]; row < run.starts[selected + 1]; row++) {
        pen[laps(row - 1) ? "moveTo" : "lineTo"](...place(row));
      }
      pen.stroke();
    }
    if (episode.steps[0] < 0) {
      pen.setLineDash([4, 3]);
      line(pen, INK, 1, [[this.toX(0), 2], [this.toX(0), bottom]]);
      pen.setLineDash([]);
      label(pen, "control starts", this.toX(0) + 5, 8, "left", INK);
    }

    line(pen, FAINT, 1, [[left, top], [left, bottom], [right, bottom]]);
    for (const time of ticks(...player.span, width / 80)) label(pen, shown(time), this.toX(time), bottom + 11);
    for (const metres of ticks(0, furthest, 6)) label(pen, shown(metres), left - 5, toY(metres), "right");
    for (let y = top; y < bottom; y++) {
      pen.fillStyle = `rgb(${speedColour((bottom - y) / (bottom - top))})`;
      pen.fillRect(right + 12, y, 12, 1.5);
    }
    for (const speed of ticks(0, player.topSpeed, 6)) {
      label(pen, shown(speed), right + 29, bottom - (speed / player.topSpeed) * (bottom - top), "left");
    }
    label(pen, "time (s)", (left + right) / 2, height - 8);
    pen.rotate(-Math.PI / 2);
    label(pen, scene.course.length ? "position (m)" : "distance driven (m)", -(top + bottom) / 2, 7);
    label(pen, `${scene.speed} (${run.columns[scene.speed].unit})`, -(top + bottom) / 2, width - 8);
  }

  /** Each pixel shows the mean speed of all who pass it. A million strokes would be far too slow. */
  plot(pen, place, laps, thickness) {
    const { run, episode, scene, player } = this.pane;
    const { width, height } = pen.canvas;
    const speeds = run.values.get(scene.speed);
    const [sums, counts] = [new Float32Array(width * height), new Float32Array(width * height)];
    const [wide, tall] = [2, thickness].map((pixels) => Math.round(pixels * devicePixelRatio));
    for (let track = episode.tracks[0]; track < episode.tracks[1]; track++) {
      for (let row = run.starts[track]; row < run.starts[track + 1] - 1; row++) {
        if (laps(row)) continue;
        const [from, to] = [place(row), place(row + 1)];
        const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
        const dabs = Math.ceil(Math.hypot(dx, dy) * devicePixelRatio);
        for (let dab = 0; dab < dabs; dab++) {
          const x = Math.floor((from[0] + (dx * dab) / dabs) * devicePixelRatio);
          const y = Math.floor((from[1] + (dy * dab) / dabs) * devicePixelRatio);
          for (let k = 0; k < wide * tall; k++) {
            const pixel = (y + Math.floor(k / wide)) * width + x + (k % wide);
            sums[pixel] += speeds[row];
            counts[pixel]++;
          }
        }
      }
    }
    const image = new ImageData(width, height);
    for (let pixel = 0; pixel < counts.length; pixel++) {
      if (!counts[pixel]) continue;
      const share = clamp(sums[pixel] / counts[pixel] / player.topSpeed, 0, 1);
      image.data.set(SPEED_COLOURS[Math.round(255 * share)], 4 * pixel);
      image.data[4 * pixel + 3] = 255;
    }
    pen.putImageData(image, 0, 0, 0, 0, width, height - MARGINS.bottom * devicePixelRatio);
  }
}
