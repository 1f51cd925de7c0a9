// The pane with a diff: of a turn, a restore or a range. It keeps up with a diff that is still changing.
/** @import { View } from "./view.js" */
import { fill, h, hint, keepingFocus } from "./dom.js";
import { FileView } from "./file.js";
import { heading } from "./heading.js";
import { chosenItem, fileTree, markChosenFile } from "./tree.js";

export class ComparePane {
  #view;
  #file;
  #head = h(".head");
  #tree = h("nav.tree");
  node = h("section.compare");

  /** @type {Comparison | null} */
  #shown = null;
  /** The history's version when it was last loaded. */
  #version = "";
  /** Answers may come out of order. Only that of the latest request is shown. */
  #latestRequest = 0;
  #isLoading = false;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
    this.#file = new FileView(view);
    fill(this.node, this.#head, h(".panes", {}, this.#tree, this.#file.node));
  }

  /** Shows what the view's state names. */
  async show() {
    const { t, state } = this.#view;
    const asked = comparisonIn(state);
    // Between the steps of one turn its heading stays, and so does the place in it.
    const keepsHeading = Boolean(asked?.of) && asked?.of === this.#shown?.asked.of;
    this.#shown = null;
    this.#latestRequest += 1;
    this.node.ariaLabel = t("changes");
    this.node.classList.toggle("idle", !asked);
    if (!keepsHeading) fill(this.#head, hint(t(asked ? "loading" : "pick")), asked ? null : hint(t("keys")));
    fill(this.#tree);
    this.#file.clear();
    if (asked) await this.#load(asked);
  }

  async follow() {
    const { state, timeline } = this.#view;
    const asked = comparisonIn(state);
    if (!asked || this.#isLoading) return;
    const summary = this.#shown?.summary;
    // What another session reports later may settle whose a change is. A failure may pass too.
    const mayHaveSettled = (!summary || summary.meanwhile?.length) && this.#version !== timeline?.version;
    if (summary?.to === null || mayHaveSettled) await this.#load(asked);
  }

  showFile() {
    if (!this.#shown) return;
    const item = chosenItem(this.#shown.summary, this.#view.state);
    markChosenFile(this.#tree, item);
    this.#file.show(this.#shown, item);
  }

  /** @param {Asked} asked */
  async #load(asked) {
    const view = this.#view;
    this.#latestRequest += 1;
    const thisRequest = this.#latestRequest;
    this.#isLoading = true;
    this.#version = view.timeline?.version ?? "";
    try {
      const summary = await view.api.get("summary", asked);
      await view.clickIsOver;
      const isNews = JSON.stringify(summary) !== JSON.stringify(this.#shown?.summary);
      if (thisRequest === this.#latestRequest && isNews) this.#draw({ asked, summary });
    } catch (error) {
      // A file may be written just as it is read. What is shown then stays until the next look.
      if (thisRequest === this.#latestRequest && !this.#shown) this.#drawProblem(error);
    }
    this.#isLoading = false;
  }

  /** @param {Comparison} comparison */
  #draw(comparison) {
    const view = this.#view;
    const { summary } = comparison;
    this.#shown = comparison;
    for (const record of summary.ends ?? []) view.known.addRecord(record);
    keepingFocus(view.root, () => {
      const unfolded = [...this.#head.querySelectorAll("details[open]")].map(({ className }) => className);
      const scrolled = this.#head.querySelector(".steps ol")?.scrollTop ?? 0;
      fill(this.#head, heading(view, comparison, unfolded));
      this.#head.querySelector(".steps ol")?.scrollTo(0, scrolled);
      fill(this.#tree, fileTree(view, summary));
    });
    this.node.classList.toggle("idle", false);
    this.showFile();
  }

  /** @param {unknown} error */
  #drawProblem(error) {
    fill(this.#head, h("h2", {}, this.#view.t("cannotCompare")), this.#view.problem(error));
  }
}

/**
 * @param {ViewState} state
 * @returns {Asked | null}
 */
function comparisonIn({ of, step, from, to, up_to, place, session }) {
  if (of) return { of, step, place };
  if (up_to) return { up_to, place };
  return from ? { from, to, session } : null;
}
