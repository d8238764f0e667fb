// Identification, continuous verification and signatures: one session, written on the paper.

import { api, remembered } from "./api.js";
import { sentence, show } from "./dom.js";
import { Paper } from "./paper.js";
import { showCandidates, showDecision, showOutcome, TrustLine } from "./results.js";
import { askForWriter } from "./start.js";
import { Session } from "./writerid.js";

const LIFETIME_SECONDS = 12 * 3600;

const MODES = {
  identify: { prompt: "Write anything, in any language.", label: "Identify", headline: "Who is writing?" },
  verify: {
    prompt: "Write anything, for as long as you like.",
    label: "Verify",
    headline: "Please write",
    title: "Verify a writer",
    hint: "Checks the claim, then keeps watching in case somebody else takes the pen.",
  },
  signature: {
    prompt: "Sign here",
    label: "Signature",
    headline: "Please sign",
    title: "Check a signature",
    hint: "Compares shape, timing and pressure with the writer's enrolled signatures.",
  },
};

/** The task as an application runs it: open a session with the key, then be its pad too. */
export async function writingTask(mode, context) {
  const saved = remembered(mode);
  const reveal = ["names", "scores"];
  const open = async (terms) => {
    const opened = await api("POST", "v1/sessions", { ...terms, mode, reveal, lifetime_seconds: LIFETIME_SECONDS });
    return { ...opened, mode, terms, claim: terms.claim, reveal };
  };
  const claimed = ({ writer, strictness }) => open({ claim: writer, strictness });
  const grant =
    saved.get() ??
    (await (mode === "identify"
      ? open({})
      : askForWriter({ ...MODES[mode], purpose: "check", open: claimed }, context)));
  if (context.signal.aborted) return;
  saved.set(grant);

  const replace = (next) => {
    saved.set(next);
    context.restart();
  };
  // A session ends with its tab or its decision; only a reload resumes it.
  context.signal.addEventListener("abort", () => saved.get()?.session === grant.session && saved.set(null));
  await writing(grant, {
    signal: context.signal,
    again: async () => replace(await open(grant.terms)),
    leave: mode === "identify" ? null : () => replace(null),
    reread: () => api("GET", `v1/sessions/${grant.session}`),
  });
}

/** The pad's part. `again`, `leave` and `reread` are what only a key can do. */
export async function writing({ session: id, token, mode, claim, reveal }, { signal, again, leave, reread }) {
  const signing = mode === "signature";
  const parts = show("writing");
  const paper = new Paper(parts.paper, { prompt: MODES[mode].prompt, signing, signal });
  const session = new Session({ session: id, token, profile: "browser" });
  const offline = document.getElementById("offline");
  session.addEventListener("connection", ({ detail }) => (offline.hidden = detail));
  signal.addEventListener("abort", () => {
    session.close();
    offline.hidden = true;
  });

  // A signature is sent whole, so that one cleared halfway is no failed attempt.
  if (!signing) session.attach(paper.capture);
  if (signing) parts.finish.textContent = "Check";
  parts.finish.onclick = () => {
    if (signing) session.write(paper.points);
    session.end().catch(() => {});
    paper.lock();
    parts.finish.disabled = parts.wipe.disabled = true;
  };
  parts.wipe.onclick = () => paper.clear();
  parts.again.onclick = again;
  Object.assign(parts.leave, { hidden: !leave, onclick: leave });
  parts.ranking.hidden = !(mode === "identify" && reveal.includes("names") && reveal.includes("scores"));
  parts.trust.hidden = !(mode === "verify" && reveal.includes("scores"));
  const trust = new TrustLine(parts.trust);

  const update = (state) => {
    const decision = state.decisions.at(-1);
    const { label, headline } = MODES[mode];
    const progress = state.ink_seconds ? `${state.ink_seconds.toFixed(1)} s of ink so far` : "Waiting for ink";
    const stale = { tone: "warn", label: "Stale", headline: claim ?? headline, notes: ["No recent handwriting."] };
    if (decision && state.stale && !state.closed) showOutcome(parts.outcome, stale);
    else if (decision) showDecision(parts.outcome, decision);
    else showOutcome(parts.outcome, { label, headline: claim ?? headline, notes: [progress] });
    showCandidates(parts.candidates, state.candidates ?? []);
    trust.update(state);
  };
  update({ decisions: [] });
  session.addEventListener("state", ({ detail }) => update(detail));

  const refusal = await session.finished.then(
    () => null,
    (error) => error,
  );
  if (refusal) {
    showOutcome(parts.outcome, {
      tone: "warn",
      label: "Closed",
      headline: "This session is over",
      notes: [sentence(refusal.message)],
    });
  }
  paper.lock();
  offline.hidden = parts.finish.hidden = parts.wipe.disabled = true;
  parts.again.hidden = !again;
  if (!refusal && reread) update(await reread()); // what differed is told to the application alone
}
