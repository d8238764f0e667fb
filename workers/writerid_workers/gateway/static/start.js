// The form that names a writer and opens a session or an enrolment for them.

import { api } from "./api.js";
import { debounced, element, report, show } from "./dom.js";

/** Resolves with what `open` returns for the form's values, once it succeeds. */
export function askForWriter({ title, hint, purpose, open }, { signal, may }) {
  const parts = show("start");
  parts.title.textContent = title;
  parts.hint.textContent = hint;
  for (const group of parts.form.querySelectorAll("fieldset")) if (group.dataset.for !== purpose) group.remove();

  const field = parts.form.writer;
  const suggest = async () => {
    const { writers } = await api("GET", `v1/writers?${new URLSearchParams({ search: field.value, limit: 8 })}`);
    parts.names.replaceChildren(...writers.map(({ writer }) => element("option", { value: writer })));
  };
  if (may("admin")) field.oninput = field.onfocus = debounced(suggest);

  return new Promise((resolve) => {
    parts.form.onsubmit = (event) => {
      event.preventDefault();
      const values = { ...Object.fromEntries(new FormData(parts.form)), writer: field.value.trim() };
      open(values).then((opened) => signal.aborted || resolve(opened), report);
    };
  });
}
