// What the browser keeps for this page. Where it refuses to, the page works on without.

function area(name) {
  const attempt = (action) => {
    try {
      return action(window[name]);
    } catch {
      return undefined;
    }
  };
  return {
    get: (key) => attempt((storage) => JSON.parse(storage.getItem(`boxql:${key}`))),
    set: (key, value) => attempt((storage) => storage.setItem(`boxql:${key}`, JSON.stringify(value))),
  };
}

export const lasting = area("localStorage");

/** Gone when the tab closes. */
export const passing = area("sessionStorage");
