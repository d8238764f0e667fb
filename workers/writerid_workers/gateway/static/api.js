// The page's credential, and what it keeps through a reload. Nothing outlasts the tab.

import { call } from "./writerid.js";

export function remembered(name) {
  const key = `writerid-page:${name}`;
  return {
    get: () => JSON.parse(sessionStorage.getItem(key) ?? "null"),
    set: (value) => sessionStorage.setItem(key, JSON.stringify(value)),
  };
}

export const credential = remembered("credential");

export function api(method, path, body) {
  return call(method, path, { bearer: credential.get(), body });
}
