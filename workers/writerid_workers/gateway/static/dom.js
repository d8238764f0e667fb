// Building the page. Strings only ever become text nodes, so a name is never markup.

const PROBLEM_MS = 7000;
const TYPING_MS = 250;
let problemTimer;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A name in its own direction, which cannot reorder the text around it. */
export function name(text) {
  return element("bdi", {}, text);
}

/** Fill `parent` from a template, and return its elements by `data-part`. */
export function show(template, parent = document.getElementById("view")) {
  parent.replaceChildren(document.getElementById(template).content.cloneNode(true));
  return Object.fromEntries([...parent.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
}

/** For a search as one types: it runs once the typing pauses. */
export function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_MS);
  };
}

export function report(error) {
  const problem = document.getElementById("problem");
  problem.textContent = error.name === "Refusal" ? sentence(error.message) : "The gateway cannot be reached.";
  problem.hidden = false;
  clearTimeout(problemTimer);
  problemTimer = setTimeout(() => (problem.hidden = true), PROBLEM_MS);
}

export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}

export function percent(share) {
  // Rounding must not turn a near certainty into a certainty.
  return share > 0.999 ? "99.9%" : share >= 0.99 ? `${(share * 100).toFixed(1)}%` : `${Math.round(share * 100)}%`;
}
