// The gallery, for administrators.

import { api } from "./api.js";
import { debounced, element, name, show } from "./dom.js";

export function writersTask() {
  const { rows, search, count } = show("listing");

  const erase = async (writer) => {
    if (!confirm(`Erase \u2068${writer}\u2069 and all their samples? This cannot be undone.`)) return;
    await api("DELETE", `v1/writers/${encodeURIComponent(writer)}`);
    await refresh();
  };
  const row = ({ writer, ink_seconds, signatures, pages }) => {
    const button = element("button", { className: "quiet danger", onclick: () => erase(writer) }, "Erase");
    const cells = [
      name(writer),
      ink_seconds ? `${Math.round(ink_seconds)} s` : "–",
      signatures || "–",
      pages || "–",
      button,
    ];
    return element("tr", {}, ...cells.map((content) => element("td", {}, content)));
  };
  const refresh = async () => {
    const asked = search.value;
    const { writers, total } = await api("GET", `v1/writers?${new URLSearchParams({ search: asked, limit: 100 })}`);
    if (asked !== search.value) return;
    rows.replaceChildren(...writers.map(row));
    count.textContent = total
      ? `Showing ${writers.length} of ${total}.`
      : asked
        ? "No name matches."
        : "Nobody is enrolled yet.";
  };

  search.oninput = debounced(refresh);
  return refresh();
}
