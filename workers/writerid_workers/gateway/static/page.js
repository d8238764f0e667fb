// The pad page. A key in the link opens every task that the key allows; a token opens its one session or enrolment.

import { api, credential, remembered } from "./api.js";
import { element, report, show } from "./dom.js";
import { enrolling, enrolTask } from "./enrol.js";
import { scanTask } from "./scan.js";
import { writersTask } from "./writers.js";
import { writing, writingTask } from "./writing.js";

const TASKS = {
  enrol: { label: "Enrol", scopes: ["enrol"], run: enrolTask },
  identify: { label: "Identify", scopes: ["identify"], run: (context) => writingTask("identify", context) },
  verify: { label: "Verify", scopes: ["verify"], run: (context) => writingTask("verify", context) },
  signature: { label: "Signature", scopes: ["signature"], run: (context) => writingTask("signature", context) },
  scan: { label: "Scan", scopes: ["identify", "verify", "enrol"], run: scanTask },
  writers: { label: "Writers", scopes: ["admin"], run: writersTask },
};

const tabs = document.getElementById("tabs");
const signOut = document.getElementById("sign-out");
let access = null;
let current = new AbortController();

async function route() {
  current.abort();
  const { signal } = (current = new AbortController());
  const link = new URLSearchParams(location.hash.slice(1));
  const given = link.get("key") ?? link.get("token");
  if (given) {
    history.replaceState(null, "", location.pathname);
    adopt(given);
  }
  if (!credential.get()) return signIn();
  try {
    // A pad's token may have been renewed since the page first opened, so its description is kept.
    access ??= remembered("pad").get() ?? (await api("GET", "v1/access"));
  } catch (error) {
    if (error.status === 401) signIn();
    throw error;
  }
  if (signal.aborted) return;
  signOut.hidden = access.kind !== "key";
  if (access.kind === "key") return openTask(signal);

  tabs.replaceChildren();
  remembered("pad").set(access);
  const grant = { ...access, token: credential.get() };
  return access.kind === "session" ? writing(grant, { signal }) : enrolling(grant, { signal });
}

function openTask(signal) {
  const may = (scope) => access.scopes.includes(scope) || access.scopes.includes("admin");
  const allowed = Object.keys(TASKS).filter((name) => TASKS[name].scopes.some(may));
  const chosen = allowed.find((name) => `#${name}` === location.hash) ?? allowed[0];
  const tab = (name) =>
    element("a", { href: `#${name}`, ariaCurrent: name === chosen ? "page" : null }, TASKS[name].label);
  tabs.replaceChildren(...allowed.map(tab));
  return TASKS[chosen].run({ signal, may, restart });
}

function adopt(secret) {
  if (secret === credential.get()) return;
  sessionStorage.clear();
  credential.set(secret);
  access = null;
}

function signIn() {
  adopt(null);
  tabs.replaceChildren();
  signOut.hidden = true;
  const { form } = show("sign-in");
  form.onsubmit = (event) => {
    event.preventDefault();
    adopt(form.key.value.trim());
    restart();
  };
}

function restart() {
  route().catch(report);
}

signOut.onclick = () => {
  adopt(null);
  restart();
};
addEventListener("hashchange", restart);
addEventListener("unhandledrejection", (event) => report(event.reason));
restart();
