// Commands to copy, which reach this daemon from the machine that shows the page.

import { askJson } from "./api.js";
import { code } from "./parts.js";

let server = "";

export async function learnServer() {
  if (server) return;
  /** @type {{address: string}} */
  const { address } = await askJson("daemon");
  server = address.replace(/^(grpcs:\/\/)?(0\.0\.0\.0|\[::\])(?=:\d+$)/, `$1${location.hostname}`);
}

/** @param {string} word */
const quoted = (word) =>
  /^[\w.,:/=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** @param {string[]} words that follow the server's address */
export const command = (...words) =>
  code(["shadercache", "--server", server, ...words].map(quoted).join(" "));
