// Asking for the server's token, which is kept until the tab closes.

import { byId } from "./dom.js";
import { passing } from "./storage.js";

let token = passing.get("token");

/** As a Basic password, since a Bearer token can hold only ASCII. */
export const credentials = () =>
  token ? { Authorization: `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`:${token}`)))}` } : {};

/** Whether the user gave one. */
export async function askForToken() {
  const dialog = byId("token");
  const input = dialog.querySelector("input");
  byId("token-refused").hidden = !token;
  dialog.returnValue = input.value = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  token = dialog.returnValue ? input.value.trim() : null;
  passing.set("token", token);
  return Boolean(token);
}

byId("token-cancel").addEventListener("click", () => byId("token").close());
