// The view as a page of its own: what is shown lives in the address, so that a link reopens it.
import { decodeQuery, encodeQuery } from "./api.js";
import { mount } from "./view.js";

const linked = () => decodeQuery(location.hash.slice(1));
const system = { theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light", language: navigator.language };
const look = () => ({ ...system, ...JSON.parse(localStorage.getItem("look") ?? "{}") });

const view = mount(document.getElementById("view"), {
  apiBase: "/api",
  ...look(),
  state: linked(),
  onState: (state) => history.replaceState(null, "", `#${encodeQuery(state)}`),
  onLook(chosen) {
    localStorage.setItem("look", JSON.stringify({ ...look(), ...chosen }));
    view.setLook(look());
  },
});
addEventListener("hashchange", () => view.show(linked()));
