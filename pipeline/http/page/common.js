// What the other scripts share. The build joins them all into one module, in the order of meson.build.

const signIn = document.querySelector("#sign-in");
const byId = id => document.getElementById(id);
const sleep = ms => new Promise(wake => setTimeout(wake, ms));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const fromTemplate = id => byId(id).content.firstElementChild.cloneNode(true);

/** Requests a route with the token. It throws the server's words if that refuses. */
async function get(route, query = {}) {
  const headers = sessionStorage.token ? {Authorization: `Bearer ${sessionStorage.token}`} : {};
  const search = Object.entries(query).filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const response = await fetch(search ? `${route}?${search}` : route, {headers, signal: AbortSignal.timeout(15000)})
    .catch(() => Promise.reject(new Error("No connection to Ocellus")));
  if (response.status === 401) signIn.hidden = false;
  if (response.ok) return response;
  throw Object.assign(new Error((await response.text()).trim()), {status: response.status});
}

/** The same, but it waits for its turn while the server is busy. */
async function getPatiently(route, query) {
  for (let attempt = 1; ; ++attempt) {
    try {
      return await get(route, query);
    } catch (error) {
      if (error.status !== 429 || attempt === 10) throw error;
      await sleep(500);
    }
  }
}

/** Shows the element with this text, or hides it if there is none. */
function showText(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

function makeElement(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** Takes [value, text] pairs, and keeps the choice. An unchanged menu is left alone, since it may be open. */
function setOptions(select, pairs) {
  if (select.listed === JSON.stringify(pairs)) return;
  select.listed = JSON.stringify(pairs);
  const chosen = select.value;
  select.replaceChildren(...pairs.map(([value, text]) => new Option(text, value, false, String(value) === chosen)));
}

function isOnScreen(element) {
  const {top, bottom} = element.getBoundingClientRect();
  return !document.hidden && bottom > 0 && top < innerHeight;
}

const distinct = values => [...new Set(values)].sort((a, b) => a.localeCompare(b, "en", {numeric: true}));
