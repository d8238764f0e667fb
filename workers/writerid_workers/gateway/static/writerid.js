// Captures handwriting from Pointer Events and gets it to a writerid gateway. No dependencies.
//
//   const session = new Session({ session: id, token });
//   session.attach(new Capture(canvas));
//   const { status } = await session.finished;
//
// A point is { x, y, t, pressure, stroke, tool }: CSS pixels, epoch milliseconds, and pressure for pens only.

const HOME = new URL(".", import.meta.url).href;

const RETRACT_MS = 250; // a stroke cancelled this young was a palm or a gesture; an older one was writing
const PALM_MS = 1500; // touches are ignored for this long after a pen was near
const SEND_MS = 100;
const SAVE_MS = 2000; // how often ink that cannot be sent yet is saved; leaving the page saves at once
const CHUNK_POINTS = 1000;
const UNACKNOWLEDGED = 20; // with this many chunks in flight, points wait and make larger chunks
const REPLY_MS = 10_000;
const SILENCE_MS = 30_000; // the gateway repeats the state every ten seconds

/** What a gateway refused, with the HTTP `status` and the documented `cause`. */
export class Refusal extends Error {
  constructor({ status, cause, detail, retry_after }) {
    super(detail);
    Object.assign(this, { name: "Refusal", status, cause, retryAfter: retry_after });
  }
}

/** One call to a gateway. `body` is sent as JSON unless it is a Blob or FormData. Throws `Refusal`. */
export async function call(method, path, { bearer, body, gateway = HOME, timeout = 90_000 }) {
  const headers = { Authorization: `Bearer ${bearer}` };
  if (body instanceof Blob) {
    headers["Content-Type"] = "application/octet-stream";
  } else if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(address(gateway, path), { method, headers, body, signal: AbortSignal.timeout(timeout) });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({ detail: `The gateway answered ${response.status}.` }));
  throw new Refusal({ ...problem, status: response.status });
}

/**
 * Turns the pen, finger or mouse on an element into strokes, one pointer at a time.
 * Events: `points` (detail: an array of points), `lift`, and `cancel` (detail: the stroke to forget).
 */
export class Capture extends EventTarget {
  enabled = true;
  #element;
  #down = null;
  #strokes = 0;
  #penSeen = -Infinity;
  #listening = new AbortController();

  constructor(element) {
    super();
    this.#element = element;
    Object.assign(element.style, { touchAction: "none", userSelect: "none", webkitUserSelect: "none" });
    const on = (type, handler) =>
      element.addEventListener(type, handler, { signal: this.#listening.signal, passive: false });
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", (event) => this.#owns(event) && this.#lift(event));
    on("pointercancel", (event) => this.#owns(event) && this.#cancel());
    on("lostpointercapture", (event) => this.#owns(event) && this.#lift());
    on("contextmenu", (event) => event.preventDefault());
    on("touchstart", (event) => this.enabled && event.preventDefault()); // or Safari takes quick strokes for double taps
  }

  /** The stroke that may yet be cancelled, or null. */
  get tentative() {
    return this.#down && performance.now() - this.#down.since < RETRACT_MS ? this.#down.stroke : null;
  }

  close() {
    this.#listening.abort();
  }

  #owns(event) {
    return this.#down?.pointer === event.pointerId;
  }

  #press(event) {
    const tool = event.pointerType || "mouse";
    if (tool === "pen") this.#penSeen = performance.now();
    if (!this.enabled || event.button !== 0) return; // the eraser and the barrel button do not write
    if (tool === "touch" && performance.now() - this.#penSeen < PALM_MS) return;
    if (this.#down) {
      if (tool !== "pen") return;
      // A touch that is still down when the pen lands was the hand that holds it.
      if (this.#down.tool === "touch") this.#forget();
      else this.#lift();
    }
    if (event.isTrusted) this.#element.setPointerCapture(event.pointerId);
    const { left, top } = this.#element.getBoundingClientRect();
    this.#down = { pointer: event.pointerId, stroke: this.#strokes++, tool, left, top, since: performance.now() };
    this.#report([event]);
  }

  #move(event) {
    if (event.pointerType === "pen") this.#penSeen = performance.now();
    if (!this.#owns(event)) return;
    if (!(event.buttons & 1)) return this.#lift(); // released while another button is held
    const coalesced = event.getCoalescedEvents?.() ?? []; // absent outside secure contexts
    this.#report(coalesced.length ? coalesced : [event]);
  }

  #report(events) {
    const { stroke, tool, left, top } = this.#down;
    const points = events.map((event) => ({
      x: rounded(event.clientX - left, 100),
      y: rounded(event.clientY - top, 100),
      t: performance.timeOrigin + event.timeStamp,
      // The pressure of a release is 0 by definition, not by measurement.
      pressure: tool !== "pen" ? null : event.type === "pointerup" ? this.#down.pressure : rounded(event.pressure, 1e4),
      stroke,
      tool,
    }));
    const { clientX, clientY } = events.at(-1);
    Object.assign(this.#down, { clientX, clientY, pressure: points.at(-1).pressure });
    emit(this, "points", points);
  }

  #lift(event) {
    if (event && (event.clientX !== this.#down.clientX || event.clientY !== this.#down.clientY)) this.#report([event]);
    this.#down = null;
    emit(this, "lift");
  }

  #cancel() {
    if (this.tentative === null) this.#lift();
    else this.#forget();
  }

  #forget() {
    const { stroke } = this.#down;
    this.#down = null;
    emit(this, "cancel", stroke);
  }
}

/**
 * Streams one session's ink. A chunk is numbered and saved before it is sent, and kept until it is acknowledged,
 * so a new connection, another gateway or a reloaded page sends the very same chunks again.
 * Events: `state` (detail: the session's state) and `connection` (detail: true or false).
 */
export class Session extends EventTarget {
  /** Resolves with the final state; rejects with a `Refusal` that no retry can mend. */
  finished;
  state = null;
  #id;
  #gateways;
  #opening;
  #shelf;
  #kept; // everything that a reload needs
  #capture = null;
  #incomingStroke;
  #socket = null;
  #online = false;
  #failures = 0;
  #turn = 0;
  #deadline = Infinity;
  #savedAt = 0;
  #ticker;
  #reconnection;
  #settle;
  #listening = new AbortController();

  constructor({ session, token, gateways = [HOME], device, profile, storage = sessionStorage }) {
    super();
    this.#id = session;
    this.#gateways = gateways;
    this.#opening = { device, profile };
    this.#shelf = shelf(storage, session);
    this.#kept = this.#shelf.load() ?? {
      token,
      seq: null,
      stroke: 0,
      firstStroke: 0,
      origin: Date.now(),
      points: [],
      chunks: [],
      end: "no",
    };
    this.finished = new Promise((resolve, reject) => (this.#settle = { resolve, reject }));
    this.#ticker = setInterval(() => this.#tick(), SEND_MS);
    const { signal } = this.#listening;
    globalThis.addEventListener?.("pagehide", () => this.#save(), { signal });
    globalThis.document?.addEventListener("visibilitychange", () => this.#save(), { signal });
    this.#connect();
  }

  /** Points and chunks that no gateway has acknowledged yet. */
  get pending() {
    return this.#kept.points.length + this.#kept.chunks.length;
  }

  /** Send whatever a `Capture` captures. */
  attach(capture) {
    const { signal } = this.#listening;
    this.#capture = capture;
    capture.addEventListener("points", ({ detail }) => this.write(detail), { signal });
    capture.addEventListener("cancel", ({ detail }) => this.#retract(detail), { signal });
  }

  write(points) {
    const kept = this.#kept;
    if (kept.end !== "no" || this.#closed) return;
    for (const point of points) {
      if (point.stroke !== this.#incomingStroke) kept.stroke++;
      this.#incomingStroke = point.stroke;
      kept.points.push({ ...point, stroke: kept.stroke });
    }
  }

  /** Say that no more ink follows. Returns `finished`. */
  end() {
    if (this.#kept.end === "no") this.#kept.end = "asked";
    this.#save();
    this.#tick();
    return this.finished;
  }

  /** Stop, and forget any ink that has not been sent. */
  close() {
    this.#listening.abort();
    clearInterval(this.#ticker);
    clearTimeout(this.#reconnection);
    this.#hangUp();
    this.#shelf.clear();
  }

  get #closed() {
    return this.#listening.signal.aborted;
  }

  #retract(stroke) {
    if (stroke !== this.#incomingStroke) return;
    this.#kept.points = this.#kept.points.filter((point) => point.stroke !== this.#kept.stroke);
  }

  #save() {
    if (this.#closed) return;
    this.#savedAt = performance.now();
    this.#shelf.save(this.#kept);
  }

  #tick() {
    if (performance.now() > this.#deadline) this.#retry();
    const chunks = [];
    for (let chunk; this.#online && this.#kept.chunks.length < UNACKNOWLEDGED && (chunk = this.#cut());) {
      this.#kept.chunks.push(chunk);
      chunks.push(chunk);
    }
    if (chunks.length || (this.#kept.points.length && performance.now() - this.#savedAt > SAVE_MS)) this.#save();
    this.#send(chunks);
  }

  /** The next chunk: points of one tool, short of a stroke that may yet be cancelled. */
  #cut() {
    const kept = this.#kept;
    const held = kept.end === "no" && this.#capture && this.#capture.tentative === this.#incomingStroke;
    const stop = kept.points.findIndex(
      (point, i) => i === CHUNK_POINTS || point.tool !== kept.points[0].tool || (held && point.stroke === kept.stroke),
    );
    const points = kept.points.splice(0, stop < 0 ? kept.points.length : stop);
    const end = kept.end === "asked" && !kept.points.length;
    if (!points.length && !end) return null;
    if (end) kept.end = "cut";
    const chunk = { seq: kept.seq++, ...columns(points, kept.origin, kept.firstStroke), ...this.#opening };
    return end ? { ...chunk, end } : chunk;
  }

  #send(chunks) {
    if (chunks.length) this.#deadline = Math.min(this.#deadline, performance.now() + REPLY_MS);
    for (const chunk of chunks) this.#socket.send(JSON.stringify(chunk));
  }

  /** Renewing first finds a gateway that is up, and reads a refusal, which a browser hides for WebSockets. */
  async #connect() {
    const gateway = this.#gateways[this.#turn % this.#gateways.length];
    const path = `v1/sessions/${encodeURIComponent(this.#id)}`;
    const before = this.#socket;
    let renewal;
    try {
      renewal = await call("POST", `${path}/token`, { gateway, bearer: this.#kept.token, timeout: REPLY_MS });
    } catch (error) {
      if (this.#closed || this.#socket !== before) return;
      if (isLasting(error)) return this.#fail(error);
      return before ? this.#connectIn(REPLY_MS) : this.#retry(error.retryAfter);
    }
    if (this.#closed || this.#socket !== before) return;
    const kept = this.#kept;
    kept.token = renewal.token;
    if (kept.seq === null) Object.assign(kept, { seq: renewal.next_seq, firstStroke: renewal.next_seq * CHUNK_POINTS });
    this.#save();

    this.#hangUp();
    const url = address(gateway, `${path}/stream`).replace(/^http/, "ws");
    this.#socket = new WebSocket(url, ["writerid", `bearer.${kept.token}`]);
    this.#deadline = performance.now() + REPLY_MS;
    this.#socket.onopen = () => {
      this.#online = true;
      emit(this, "connection", true);
      this.#send(kept.chunks);
    };
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = () => this.#retry();
    this.#connectIn(Math.max(renewal.expires_in * 500, 1000)); // a stream ends with its token
  }

  #receive(frame) {
    const kept = this.#kept;
    if (frame.type === "error") {
      const refusal = new Refusal(frame);
      return isLasting(refusal) ? this.#fail(refusal) : this.#retry(refusal.retryAfter);
    }
    if (frame.type === "ack") {
      kept.chunks = kept.chunks.filter((chunk) => chunk.seq > frame.seq);
      if (!this.pending) this.#save(); // so that no ink stays in storage
    }
    if (frame.type === "ack" || !kept.chunks.length) {
      this.#failures = 0;
      this.#deadline = performance.now() + (kept.chunks.length ? REPLY_MS : SILENCE_MS);
    }
    if (frame.type === "state") {
      this.state = frame.state;
      if (frame.state.closed) {
        this.close();
        this.#settle.resolve(frame.state);
      }
      emit(this, "state", frame.state);
    }
  }

  #retry(afterSeconds = 0) {
    this.#hangUp();
    emit(this, "connection", false);
    this.#turn++;
    // Jitter, so that a fleet does not come back all at once.
    const backoff = Math.min(100 * 2 ** this.#failures++, 5000) * (0.5 + Math.random());
    this.#connectIn(Math.max(backoff, afterSeconds * 1000));
  }

  #connectIn(milliseconds) {
    clearTimeout(this.#reconnection);
    if (!this.#closed) this.#reconnection = setTimeout(() => this.#connect(), milliseconds);
  }

  #hangUp() {
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = null;
    this.#online = false;
    this.#deadline = Infinity;
  }

  #fail(refusal) {
    this.close();
    this.#settle.reject(refusal);
  }
}

/** Enrols one writer at a counter. Captures stay on the pad, through reloads, until `commit`. */
export class Enrolment {
  /** The captures kept so far, each an array of points. */
  captures;
  #path;
  #access;
  #shelf;

  constructor({ enrolment, token, gateway, storage = sessionStorage }) {
    this.#path = `v1/enrolments/${encodeURIComponent(enrolment)}`;
    this.#access = { gateway, bearer: token };
    this.#shelf = shelf(storage, enrolment);
    this.captures = this.#shelf.load() ?? [];
  }

  keep(points) {
    this.captures.push([...points]);
    this.#shelf.save(this.captures);
  }

  /** Drop a capture, to write it again. */
  redo(index = this.captures.length - 1) {
    this.captures.splice(index, 1);
    this.#shelf.save(this.captures);
  }

  /** Which captures would be accepted and how much more is needed, counting a `draft` that is not kept yet. */
  review(draft = []) {
    return this.#post("review", draft.length ? [...this.captures, draft] : this.captures);
  }

  async commit() {
    const result = await this.#post("commit", this.captures);
    this.close();
    return result;
  }

  close() {
    this.#shelf.clear();
  }

  #post(step, captures) {
    const body = { captures: captures.map((points) => columns(points, points[0]?.t)) };
    return call("POST", `${this.#path}/${step}`, { ...this.#access, body });
  }
}

function columns(points, origin, firstStroke = 0) {
  const all = (name) => points.length > 0 && points.every((point) => point[name] != null);
  return {
    x: points.map((point) => point.x),
    y: points.map((point) => point.y),
    stroke: points.map((point) => point.stroke + firstStroke),
    t: all("t") ? points.map((point) => rounded(point.t - origin, 10)) : undefined,
    pressure: all("pressure") ? points.map((point) => point.pressure) : undefined,
    tool: points[0]?.tool,
  };
}

/** A slot in Web Storage. When that is full, only a reload loses anything. */
function shelf(storage, id) {
  const key = `writerid:${id}`;
  const clear = () => storage?.removeItem(key);
  return {
    clear,
    load: () => JSON.parse(storage?.getItem(key) ?? "null"),
    save(value) {
      try {
        storage?.setItem(key, JSON.stringify(value));
      } catch {
        clear(); // an older copy would number new ink with a seq that is already used
      }
    },
  };
}

function isLasting(error) {
  return error instanceof Refusal && error.status < 500 && error.status !== 408 && error.status !== 429;
}

function address(gateway, path) {
  return new URL(path, gateway.endsWith("/") ? gateway : `${gateway}/`).href;
}

function rounded(value, scale) {
  return Math.round(value * scale) / scale;
}

function emit(target, type, detail) {
  target.dispatchEvent(new CustomEvent(type, { detail }));
}
