// Scanned pages: identify one, verify it against a writer, or enrol it.

import { api } from "./api.js";
import { sentence, show } from "./dom.js";
import { showCandidates, showDecision, showOutcome } from "./results.js";

export function scanTask({ signal, may }) {
  const parts = show("scanning");
  let file = null;
  let busy = false;

  const refreshButtons = () => {
    parts.identify.disabled = busy || !file;
    parts.verify.disabled = parts.enrol.disabled = busy || !file || !parts.writer.value.trim();
  };
  const run = (work) => async () => {
    busy = true;
    refreshButtons();
    showCandidates(parts.candidates, []);
    showOutcome(parts.outcome, { label: "Scan", headline: "Reading the page…" });
    try {
      await work(parts.writer.value.trim());
    } catch (error) {
      showOutcome(parts.outcome, {
        tone: "bad",
        label: "Refused",
        headline: "Not done",
        notes: [sentence(error.message)],
      });
    }
    busy = false;
    refreshButtons();
  };
  const decide = async (terms) => {
    let state = await api("POST", `v1/pages?${new URLSearchParams({ ...terms, wait: 30 })}`, file);
    while (!state.closed && !state.expired && !signal.aborted)
      state = await api("GET", `v1/sessions/${state.session}?wait=30`);
    const decision = state.decisions.at(-1) ?? { status: "undecided", reason: "scan_expired" };
    showDecision(parts.outcome, decision);
    showCandidates(parts.candidates, decision.candidates ?? []);
  };
  const enrol = async (writer) => {
    const form = new FormData();
    form.append("file", file);
    const send = (action) => api("POST", `v1/writers/${encodeURIComponent(writer)}?action=${action}`, form);
    const { amount } = await send("create").catch((error) => {
      if (error.cause === "already_enrolled" && confirm("This writer is enrolled. Add the page to them?"))
        return send("add");
      throw error;
    });
    const notes = [`${amount.have} of ${amount.want} ${amount.unit}`];
    showOutcome(parts.outcome, { tone: "good", label: "Enrolled", headline: writer, notes });
  };
  const choose = (chosen) => {
    if (!chosen || busy) return;
    file = chosen;
    parts.name.textContent = file.name;
    URL.revokeObjectURL(parts.preview.src);
    parts.preview.src = URL.createObjectURL(file);
    refreshButtons();
    if (may("identify") && !parts.writer.value.trim()) parts.identify.click();
  };

  for (const scope of ["identify", "verify", "enrol"]) parts[scope].hidden = !may(scope);
  parts.identify.onclick = run(() => decide({}));
  parts.verify.onclick = run((claim) => decide({ mode: "verify", claim }));
  parts.enrol.onclick = run(enrol);
  parts.writer.oninput = refreshButtons;
  parts.file.onchange = () => choose(parts.file.files[0]);
  parts.preview.onload = parts.preview.onerror = ({ type }) => (parts.preview.hidden = type === "error"); // TIFF, PDF
  parts.drop.ondragover =
    parts.drop.ondragleave =
    parts.drop.ondrop =
      (event) => {
        event.preventDefault();
        parts.drop.classList.toggle("over", event.type === "dragover");
        if (event.type === "drop") choose(event.dataTransfer.files[0]);
      };
  showOutcome(parts.outcome, { label: "Scan", headline: "Who wrote this page?" });
}
