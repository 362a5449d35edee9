// Asks the daemon.

/** A refusal, in the daemon's own words. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status of HTTP
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Without any password that the page's own address has, which fetch() would refuse.
 * @param {string} path
 */
export function apiUrl(path) {
  return new URL(`api/${path}`, location.origin + location.pathname).href;
}

/** @param {string} path */
export async function ask(path) {
  const response = await fetch(apiUrl(path)).catch(() => {
    throw new Error("the daemon does not answer");
  });
  if (response.ok) return response;
  throw new Refusal((await response.text()).trim() || response.statusText, response.status);
}

/** @param {string} path */
export const askJson = async (path) => (await ask(path)).json();
