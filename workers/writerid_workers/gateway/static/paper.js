// The sheet that is written on, and thumbnails of what was written.

import { element } from "./dom.js";
import { Capture } from "./writerid.js";

export class Paper {
  points = [];
  #frame;
  #canvas = element("canvas", { ariaLabel: "Writing area" });

  constructor(frame, { prompt, signing, signal }) {
    this.#frame = frame;
    frame.dataset.prompt = prompt;
    frame.classList.toggle("signing", signing);
    frame.append(this.#canvas);
    this.capture = new Capture(this.#canvas);
    this.capture.addEventListener("points", ({ detail }) => {
      const from = this.points.length;
      this.points.push(...detail);
      this.#draw(from);
    });
    this.capture.addEventListener("cancel", ({ detail }) => {
      this.points = this.points.filter((point) => point.stroke !== detail);
      this.#redraw();
    });
    const resizing = new ResizeObserver(() => this.#redraw());
    resizing.observe(frame);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#redraw(), { signal });
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  clear() {
    this.points = [];
    this.#redraw();
  }

  lock() {
    this.capture.enabled = false;
    this.#frame.classList.add("locked");
    this.#frame.dataset.prompt = "";
  }

  #redraw() {
    prepare(this.#canvas);
    this.#draw(0);
  }

  #draw(from) {
    this.#frame.classList.toggle("blank", !this.points.length);
    trace(this.#canvas.getContext("2d"), this.points, from, 1);
  }
}

/** Draw points to fit a canvas that is already in the page. */
export function thumbnail(canvas, points) {
  const extent = (axis) =>
    points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [1e9, -1e9]);
  const [[left, right], [top, bottom]] = [extent("x"), extent("y")];
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = Math.min((width - 8) / (right - left + 1), (height - 8) / (bottom - top + 1), 1);
  const context = prepare(canvas);
  context.translate(width / 2, height / 2);
  context.scale(scale, scale);
  context.translate(-(left + right) / 2, -(top + bottom) / 2);
  trace(context, points, 0, 0.16 / scale);
}

function prepare(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { strokeStyle: getComputedStyle(canvas).color, lineCap: "round" });
}

function trace(context, points, from, weight) {
  for (let i = from; i < points.length; i++) {
    const point = points[i];
    const previous = points[i - 1]?.stroke === point.stroke ? points[i - 1] : point;
    context.lineWidth = weight * (1 + 1.6 * (point.pressure ?? 0.55));
    context.beginPath();
    context.moveTo(previous.x, previous.y);
    context.lineTo(point.x + 0.01, point.y); // a dot needs a length to be drawn
    context.stroke();
  }
}
