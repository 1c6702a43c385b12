// What every picture on the page needs.

const DATA = JSON.parse(document.getElementById("data").textContent);
const [INK, FAINT, FONT] = [DATA.paints.ink, "#666d78", "12px system-ui, Arial, sans-serif"];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Text only ever goes in as text, never as markup. */
function element(tag, text = "", ...children) {
  const made = document.createElement(tag);
  made.append(text, ...children);
  return made;
}

function shown(value) {
  if (!Number.isFinite(value)) return "–";
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return (value || 0).toLocaleString("en", digits).replace("-", "−");
}

/** A blank context that draws in CSS pixels at the screen's own sharpness. */
function blank(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.max(1, width * devicePixelRatio);
  canvas.height = Math.max(1, height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: FONT, lineJoin: "round" });
}

/** A canvas whose still part is drawn once for each size and `key`. */
class Layered {
  constructor(canvas, drawStill) {
    Object.assign(this, { canvas, drawStill, still: element("canvas") });
  }

  pen(key) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (this.key !== (this.key = `${width} ${height} ${key}`)) {
      this.drawStill(blank(this.still, width, height), width, height);
    }
    const pen = blank(this.canvas);
    pen.drawImage(this.still, 0, 0, width, height);
    return pen;
  }
}

function line(pen, colour, width, points) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function label(pen, text, x, y, textAlign = "center", fillStyle = FAINT) {
  Object.assign(pen, { textAlign, fillStyle, textBaseline: "middle" }).fillText(text, x, y);
}

/** The 1, 2 or 5 times a power of ten that is next above `rough`. */
function roundSize(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

function ticks(low, high, count) {
  const size = roundSize((high - low) / count || 1);
  const first = Math.ceil(low / size);
  return Array.from({ length: Math.floor(high / size) - first + 1 }, (_, i) => (first + i) * size);
}
