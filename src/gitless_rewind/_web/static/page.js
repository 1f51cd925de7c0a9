// The view as a page of its own: what is shown lives in the address, so that a link reopens it.
import { decodeQuery, encodeQuery } from "./api.js";
import { mount } from "./view.js";

const SYSTEM_LOOK = {
  theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
  language: navigator.language,
};

function stateInAddress() {
  return decodeQuery(location.hash.slice(1));
}

/** @returns {Look} */
function currentLook() {
  const saved = JSON.parse(localStorage.getItem("look") ?? "{}");
  return { ...SYSTEM_LOOK, ...saved };
}

const container = /** @type {HTMLElement} */ (document.getElementById("view"));
const view = mount(container, {
  apiBase: "/api",
  ...currentLook(),
  state: stateInAddress(),
  onState(state) {
    history.replaceState(null, "", `#${encodeQuery(state)}`);
  },
  onLook(chosen) {
    localStorage.setItem("look", JSON.stringify({ ...currentLook(), ...chosen }));
    view.setLook(currentLook());
  },
});
addEventListener("hashchange", () => view.show(stateInAddress()));
