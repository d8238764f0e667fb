// Enrolment at a counter: capture, redo and commit, with a meter of how much more is needed.

import { api, remembered } from "./api.js";
import { element, show } from "./dom.js";
import { Paper, thumbnail } from "./paper.js";
import { showOutcome } from "./results.js";
import { askForWriter } from "./start.js";
import { Enrolment } from "./writerid.js";

const REVIEW_MS = 500;

const CAUSES = {
  unusable: "Too little handwriting",
  disagrees: "Unlike the others",
  matches_other: "Matches another writer",
};

export async function enrolTask(context) {
  const saved = remembered("enrol");
  const open = async (terms) => ({
    ...(await api("POST", "v1/enrolments", terms)),
    writer: terms.writer,
    sample: terms.kind,
  });
  const form = {
    title: "Enrol a writer",
    hint: "A few lines of ordinary writing, or a few signatures.",
    purpose: "enrol",
    open,
  };
  const grant = saved.get() ?? (await askForWriter(form, context));
  saved.set(grant);
  const again = () => {
    saved.set(null);
    context.restart();
  };
  enrolling(grant, { signal: context.signal, again, committed: () => saved.set(null) });
}

/** The pad's part. `again` starts another enrolment, which only a key can do. */
export function enrolling({ enrolment: id, token, writer, sample }, { signal, again, committed }) {
  const signing = sample === "signature";
  const parts = show("enrolling");
  const prompt = signing ? "Sign here, as you usually do" : "Write a few sentences, at your usual size and pace.";
  const paper = new Paper(parts.paper, { prompt, signing, signal });
  const enrolment = new Enrolment({ enrolment: id, token });
  let reviews = 0;
  let timer;

  const refreshButtons = () => {
    parts.keep.disabled = parts.redo.disabled = !paper.points.length;
    parts.commit.disabled = !paper.points.length && !enrolment.captures.length;
  };
  const supersede = () => {
    clearTimeout(timer);
    timer = null;
    return ++reviews;
  };
  const review = async () => {
    refreshButtons();
    const mine = supersede();
    try {
      const result = await enrolment.review(signing ? [] : paper.points); // half a signature is no sample
      if (mine === reviews) showReview(result);
    } catch (error) {
      if (error.cause !== "already_committed") throw error;
      if (mine === reviews) finish(); // the answer to the commit was lost, or the page has been reloaded since
    }
  };
  const finish = () => {
    enrolment.close();
    committed?.();
    paper.lock();
    parts.keep.disabled = parts.redo.disabled = parts.commit.disabled = true;
    showOutcome(parts.outcome, { tone: "good", label: "Enrolled", headline: writer ?? "Thank you" });
    Object.assign(parts.again, { className: "", textContent: "Enrol another" });
  };
  const showReview = ({ amount, samples }, done = false) => {
    const { have, want, unit } = amount;
    Object.assign(parts.meter, { max: want, value: have });
    parts.amount.textContent = `${Math.floor(have)} of ${want} ${unit}`;
    const missing = Math.ceil(want - have);
    const more = signing ? `${missing} more to sign.` : `About ${missing} more seconds of writing.`;
    const draft = samples[enrolment.captures.length]?.cause;
    const warning = draft && draft !== "unusable" && `This sheet: ${CAUSES[draft].toLowerCase()}.`;
    parts.needed.textContent = warning || (missing > 0 ? more : "That is enough.");
    parts.captures.replaceChildren();
    enrolment.captures.forEach((points, i) => {
      const { cause } = samples[i];
      const canvas = element("canvas");
      const verdict = element("span", { className: cause ? "refused" : "" }, CAUSES[cause] ?? "Accepted");
      const redo = () => {
        enrolment.redo(i);
        review();
      };
      const remove = element("button", { className: "quiet", hidden: done, onclick: redo }, "Remove");
      parts.captures.append(element("li", {}, canvas, verdict, remove));
      thumbnail(canvas, points);
    });
  };
  const keep = () => {
    if (paper.points.length) enrolment.keep(paper.points);
    paper.clear();
  };

  paper.capture.addEventListener("lift", () => {
    refreshButtons();
    if (!signing) timer ??= setTimeout(review, REVIEW_MS);
  });
  const thenReview = (action) => () => {
    action();
    review();
  };
  if (signing) parts.keep.textContent = "Next signature";
  parts.keep.onclick = thenReview(keep);
  parts.redo.onclick = thenReview(() => paper.clear());
  parts.commit.onclick = async () => {
    keep();
    supersede();
    parts.keep.disabled = parts.redo.disabled = parts.commit.disabled = true;
    try {
      showReview(await enrolment.commit(), true);
    } catch (error) {
      review();
      throw error;
    }
    finish();
  };
  parts.again.hidden = !again;
  parts.again.onclick = () => {
    enrolment.close();
    again();
  };
  signal.addEventListener("abort", supersede);
  addEventListener("pagehide", keep, { signal });

  showOutcome(parts.outcome, { label: "Enrolling", headline: writer ?? (signing ? "Please sign" : "Please write") });
  review();
}
