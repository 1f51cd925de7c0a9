// What each row changed, in a few words. It is asked for once the row is in sight, so the list never waits.
/** @import { View } from "./view.js" */
import { fill, h, lineCounts, visible } from "./dom.js";

const MOST_ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Place
 * @property {string} id
 * @property {string} last The row's newest checkpoint. A size holds until there is a newer one.
 * @property {boolean} isRunning
 */

export class RowSizes {
  #view;
  /** @type {Map<Element, Place>} */
  #places = new Map();
  /** @type {Set<Element>} */
  #inSight = new Set();
  /** @type {Map<string, { size: Size, last: string, version?: string }>} */
  #sizes = new Map();
  /** @type {Set<string>} */
  #asked = new Set();
  #sight = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.#inSight.add(target);
      else this.#inSight.delete(target);
    }
    this.#load((place) => this.#isStale(place));
  });

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  forgetPlaces() {
    this.#sight.disconnect();
    this.#places.clear();
    this.#inSight.clear();
  }

  /**
   * @param {Checkpoint} record
   * @param {Checkpoint[]} later a turn's steps and its end
   */
  placeFor({ id, kind }, later) {
    const node = h("span.size");
    const isRunning = kind === "turn" && !later.some((one) => one.kind === "end");
    this.#places.set(node, { id, last: later.at(-1)?.id ?? id, isRunning });
    this.#draw(node, id);
    this.#sight.observe(node);
    return node;
  }

  follow() {
    return this.#load((place) => place.isRunning || this.#isStale(place));
  }

  /** @param {Place} place */
  #isStale({ id, last }) {
    const known = this.#sizes.get(id);
    if (known?.last !== last) return true;
    // What another session reports later may settle whose a change is, or cast doubt on it.
    const overlaps = known.size.uncertain + known.size.meanwhile > 0;
    return overlaps && known.version !== this.#view.timeline?.version;
  }

  /** @param {(place: Place) => boolean} isWanted */
  async #load(isWanted) {
    const places = [...this.#inSight]
      .flatMap((node) => this.#places.get(node) ?? [])
      .filter((place) => !this.#asked.has(place.id) && isWanted(place))
      .slice(0, MOST_ROWS_AT_ONCE);
    if (places.length === 0) return;
    const version = this.#view.timeline?.version;
    const row = places.map(({ id }) => id);
    for (const id of row) this.#asked.add(id);
    // After a failure, the next look at the workspace asks again.
    const answer = await this.#view.api.get("sizes", { row }).catch(() => null);
    await this.#view.clickIsOver; // a size may make its row taller, and move those below
    for (const { id, last } of places) {
      this.#asked.delete(id);
      if (answer?.sizes[id]) this.#sizes.set(id, { size: answer.sizes[id], last, version });
    }
    for (const [node, { id }] of this.#places) {
      if (row.includes(id)) this.#draw(node, id);
    }
  }

  /**
   * @param {Element} node
   * @param {string} id
   */
  #draw(node, id) {
    const { t } = this.#view;
    const size = this.#sizes.get(id)?.size;
    if (!size) return;
    const { uncertain, meanwhile } = size;
    fill(
      node,
      fileNames(size, t),
      h("span.stat", {}, lineCounts(size)),
      uncertain ? h("span.mark.uncertain", {}, t("someUncertain", uncertain)) : null,
      meanwhile ? h("span.mark", { title: t("meanwhile") }, t("someByOthers", meanwhile)) : null,
    );
  }
}

/**
 * @param {Size} size
 * @param {Translator} t
 */
function fileNames({ files, not_shown, uncertain, first }, t) {
  const count = files + not_shown;
  if (count === 0) return uncertain ? null : h("span", {}, t("noChanges"));
  const names = first.flatMap(({ path, status }, place) => {
    const name = h(status === "deleted" ? "del" : "span", {}, visible(path.split("/").at(-1) ?? ""));
    return place === 0 ? [name] : [", ", name];
  });
  const title = first.map(({ path }) => visible(path)).join("\n");
  // The count comes first, so that it is never what a narrow row cuts off.
  return h("span.names", { title }, count > first.length ? `${t.files(count)}: ` : null, names);
}
