// The view as a page of its own: what is shown lives in the address, so that a link and Back reopen it.
import { decodeQuery, encodeQuery } from "./api.js";
import { mount } from "./view.js";

const SYSTEM_LOOK = {
  theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
  language: navigator.language,
};
const WANTED_FOR_MS = 10 * 60 * 1000;

function stateInAddress() {
  return decodeQuery(location.hash.slice(1));
}

/** @returns {Look} */
function currentLook() {
  const saved = JSON.parse(localStorage.getItem("look") ?? "{}");
  return { ...SYSTEM_LOOK, ...saved };
}

/** The view that was asked for just before signing in, which locked.js has kept. */
function takeWantedView() {
  const { hash = "", time = 0 } = JSON.parse(localStorage.getItem("wanted") ?? "{}");
  localStorage.removeItem("wanted");
  return Date.now() - time < WANTED_FOR_MS ? hash : "";
}

history.replaceState(null, "", `/${location.hash || takeWantedView()}`);

const container = /** @type {HTMLElement} */ (document.getElementById("view"));
const view = mount(container, {
  apiBase: "/api",
  ...currentLook(),
  state: stateInAddress(),
  onState(state, { isNewPlace }) {
    const hash = `#${encodeQuery(state)}`;
    if (isNewPlace && hash !== (location.hash || "#")) history.pushState(null, "", hash);
    else history.replaceState(null, "", hash);
  },
  onLook(chosen) {
    localStorage.setItem("look", JSON.stringify({ ...currentLook(), ...chosen }));
    view.setLook(currentLook());
    document.documentElement.lang = view.t.language;
  },
});
document.documentElement.lang = view.t.language;

addEventListener("hashchange", () => view.show(stateInAddress()));
// The view hears keys only while the focus is in it.
document.addEventListener("keydown", (event) => {
  if (event.target === document.body) view.handleKey(event);
});
