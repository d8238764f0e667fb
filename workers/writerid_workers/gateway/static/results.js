// Showing decisions, candidates and trust. Each copes with a pad that may see no names or scores.

import { element, name, percent, show } from "./dom.js";

const STATUSES = {
  identified: { tone: "good", label: "Identified", headline: "Thank you" },
  verified: { tone: "good", label: "Verified", headline: "Thank you" },
  unknown: { tone: "warn", label: "Unknown", headline: "Not an enrolled writer" },
  rejected: { tone: "bad", label: "Rejected", headline: "Not accepted" },
  takeover: { tone: "bad", label: "Takeover", headline: "The writer changed" },
  undecided: { tone: "warn", label: "Undecided", headline: "No answer" },
};

const REASONS = {
  replay: "This is a copy of an earlier signature.",
  too_little_ink: "There was too little writing.",
  too_much_ink: "There was too much writing.",
  not_handwriting: "This does not look like handwriting.",
  inconclusive: "The evidence was too weak either way.",
  timeout: "The writing stopped too soon.",
  state_lost: "The session was lost. Please start again.",
  empty_gallery: "Nobody has enrolled this kind of sample yet.",
  model_disabled: "The model must be trained again.",
  claim_not_enrolled: "This writer is not enrolled.",
  claim_changed: "The claimed writer changed.",
  claim_erased: "This writer has been erased.",
  tool_not_enrolled: "Please use the kind of pen you enrolled with.",
  locked: "There have been too many failed attempts.",
  blank_page: "The page is blank.",
  print_only: "The page has no handwriting on it.",
  unreadable_page: "The file cannot be read as a page.",
  scan_expired: "The scan waited too long. Please send it again.",
};

export function showOutcome(card, { tone = "", label, headline, notes = [] }) {
  const lines = [
    element("p", { className: "label" }, label),
    element("p", { className: "headline" }, name(headline)),
    ...notes.filter(Boolean).map((note) => element("p", { className: "hint" }, note)),
  ];
  card.className = `card outcome ${tone}`;
  // Screen readers repeat a live region whenever it is rewritten.
  if (card.textContent !== lines.map((line) => line.textContent).join("")) card.replaceChildren(...lines);
}

export function showDecision(card, decision) {
  const { status, writer, confidence, ink_seconds, reason, differed, began_ink_seconds, retry_at } = decision;
  const measures = [
    confidence && status !== "undecided" && `${percent(confidence)} confident`,
    ink_seconds && `after ${ink_seconds.toFixed(1)} s of ink`,
  ].filter(Boolean);
  const notes = [
    REASONS[reason],
    status !== "undecided" && measures.join(" ").replace(/^a/, "A"),
    differed?.length && `It differed in ${new Intl.ListFormat("en-GB").format(differed)}.`,
    began_ink_seconds != null && `It probably began at ${began_ink_seconds.toFixed(0)} s.`,
    retry_at && `Try again at ${new Date(retry_at).toLocaleTimeString()}.`,
  ];
  showOutcome(card, { ...STATUSES[status], ...(writer && { headline: writer }), notes });
}

/** Rows are reused, so that their bars slide. */
export function showCandidates(list, candidates) {
  while (list.children.length > candidates.length) list.lastChild.remove();
  candidates.forEach(({ writer, posterior }, i) => {
    const row =
      list.children[i] ?? list.appendChild(element("li", {}, element("span"), element("span"), element("progress")));
    row.children[0].replaceChildren(name(writer));
    row.children[1].textContent = percent(posterior);
    row.children[2].value = posterior;
  });
}

export class TrustLine {
  #parts;
  #history = [];

  constructor(card) {
    this.#parts = show("trust", card);
  }

  update({ trust, stale, closed, ink_seconds, decisions }) {
    const last = decisions.at(-1);
    // A closed session has no trust of its own: the line ends at what its last decision says.
    if (last?.status === "takeover" || last?.status === "rejected") trust ??= 1 - last.confidence;
    if (trust == null || Number.isNaN(trust)) return;
    this.#history = this.#history.filter(([seconds]) => seconds < ink_seconds);
    this.#history.push([ink_seconds, trust]);
    if (this.#history.length > 1200) this.#history = this.#history.filter((_, i) => i % 2 === 0);

    const span = Math.max(20, Math.ceil(ink_seconds / 10) * 10);
    const x = (seconds) => (300 * seconds) / span;
    const points = this.#history.map(([seconds, value]) => `${x(seconds)},${105 - 100 * value}`).join(" ");
    const { now, line, area, intruder } = this.#parts;
    now.textContent = stale && !closed ? `${percent(trust)}, stale` : percent(trust);
    this.#parts.span.textContent = `${span} s of ink`;
    line.setAttribute("points", points);
    area.setAttribute("points", `${x(this.#history[0][0])},105 ${points} ${x(ink_seconds)},105`);
    const began = last?.began_ink_seconds;
    if (began == null) return;
    intruder.setAttribute("x", x(began));
    intruder.setAttribute("width", Math.max(0, x(ink_seconds - began)));
  }
}
