// One file of a diff: its lines, or its images or sizes, and what can be done with it.
/** @import { View } from "./view.js" */
import { ApiError } from "./api.js";
import { paintLines } from "./colours.js";
import { addHunkButtons, diffTable, fileMarks, loadDiffLibrary } from "./diff.js";
import { choice, fill, h, hint, keepingFocus, visible } from "./dom.js";
import { reason } from "./messages.js";

const IN_RESERVE = "in-reserve";

export class FileView {
  #view;
  node = h(".lines", { tabIndex: 0 });
  /** Which file is shown, and how. */
  #place = "";
  /** That, and which versions of it. */
  #contents = "";
  /** Answers may come out of order. Only that of the latest request is shown. */
  #latestRequest = 0;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  clear() {
    this.#latestRequest += 1;
    this.#place = "";
    this.#contents = "";
    fill(this.node);
  }

  /**
   * @param {Comparison} comparison
   * @param {Item} [item]
   */
  show(comparison, item) {
    const { t, state } = this.#view;
    if (!item) {
      this.clear();
      fill(this.node, hint(t(comparison.summary.meanwhile?.length ? "noOwnChanges" : "noFileChanged")));
      return;
    }
    const place = JSON.stringify([item.path, Boolean(item.other), state.layout]);
    const contents = place + JSON.stringify(item);
    if (contents === this.#contents) return;
    const keepsScroll = place === this.#place;
    this.#place = place;
    this.#contents = contents;
    this.#replace(
      () => (item.file ? this.#whole(comparison, item) : this.#unshown(comparison, item)),
      keepsScroll,
    );
  }

  /**
   * @param {() => Child | Promise<Child>} make
   * @param {boolean} keepsScroll
   */
  async #replace(make, keepsScroll) {
    this.#latestRequest += 1;
    const thisRequest = this.#latestRequest;
    /** @type {Child} */
    let parts;
    try {
      parts = await make();
    } catch (error) {
      parts = this.#view.problem(error);
      this.#contents = "";
    }
    if (thisRequest !== this.#latestRequest) return;
    keepingFocus(this.#view.root, () => fill(this.node, parts));
    if (!keepsScroll) this.node.scrollTo(0, 0);
  }

  /**
   * A file of the reserve may hold secrets, so nothing of it is even fetched before the user asks.
   * @param {Comparison} comparison
   * @param {Item} item
   */
  #unshown(comparison, item) {
    const { t } = this.#view;
    const bar = this.#bar(comparison, item, [], false);
    if (item.reason !== IN_RESERVE)
      return [bar, hint(t("whyNotShown", reason(item.reason ?? "", t.language)))];
    const reveal = async () => {
      try {
        return await this.#whole(comparison, item);
      } catch (error) {
        if (error instanceof ApiError && error.code === "file-does-not-differ")
          return [bar, hint(t("noCopy"))];
        throw error;
      }
    };
    const button = h("button.reveal", { onclick: () => this.#replace(reveal, false) }, t("reveal"));
    return [bar, hint(t("inReserve")), button];
  }

  /**
   * @param {Comparison} comparison
   * @param {Item} item
   */
  async #whole(comparison, item) {
    const { page, parts } = await this.#pageOfLines(comparison, item, 0);
    return [
      this.#bar(comparison, item, fileMarks(page.file, this.#view.t), page.lines.length > 0),
      item.other && h("p.warning", {}, this.#whose(item.other)),
      this.#sides(comparison, item, page),
      parts,
    ];
  }

  /**
   * @param {Comparison} comparison
   * @param {Item} item
   * @param {HTMLElement[]} marks
   * @param {boolean} hasLines
   */
  #bar(comparison, item, marks, hasLines) {
    const view = this.#view;
    const { t, state, timeline } = view;
    const { workspace } = comparison.summary;
    const showHistory = () =>
      view.open({ history: item.path, place: workspace === timeline?.workspace ? undefined : workspace });
    const reverse = this.#reverser(comparison, item);
    const layouts = { unified: t("unified"), split: t("split") };
    const chooseLayout = choice(t("layout"), layouts, state.layout ?? "unified", (layout) =>
      view.choose({ layout }),
    );
    const tools = h(
      ".actions",
      {},
      reverse && h("button", { "data-key": "reverseFile", onclick: () => reverse() }, t("reverseFile")),
      h("button", { "data-key": "history", onclick: showHistory }, t("history")),
      hasLines && item.file ? chooseLayout : null,
    );
    return h(".bar", {}, h("h3", {}, h("span", {}, visible(item.path)), marks), tools);
  }

  /**
   * What opens the dialog on this file, or on a hunk. Null unless the diff is a whole turn's or restore's.
   * @param {Comparison} comparison
   * @param {Item} item
   */
  #reverser({ asked, summary }, { path, file, other }) {
    const { record, workspace } = summary;
    if (!record || asked.step || (other && !other.mixed)) return null;
    const folder = workspace === this.#view.timeline?.workspace ? "" : `${workspace}/`;
    const paths = [...new Set([path, file?.old_path ?? path])].map((name) => folder + name);
    /** @param {DiffLine[]} [hunk] */
    return (hunk) => this.#view.rewinding.reverse(record, { paths, hunk });
  }

  /** @param {Meanwhile} other */
  #whose({ by, by_user, by_restore, in_background, mixed }) {
    const { t, known } = this.#view;
    const names = by.map((session) => t("sessionNamed", known.titleOf(session)));
    if (by_user) names.push(t("byUser"));
    if (by_restore) names.push(t("byRestore"));
    if (in_background) names.push(t("byBackground"));
    return t(mixed ? "whoseUncertain" : "whoseOthers", names.join(t("separator")));
  }

  /**
   * Before and after, for a file whose lines say nothing or not all.
   * @param {Comparison} comparison
   * @param {Item} item
   * @param {FileDiff} page
   */
  #sides(comparison, item, page) {
    const view = this.#view;
    const { t } = view;
    if (!page.file.binary && !page.old.image && !page.new.image) return null;
    /** @param {"old" | "new"} side */
    const figure = (side) => {
      const { size, image } = page[side];
      if (size === null) return null;
      const caption = h("figcaption", {}, `${t(side)} · ${t.bytes(size)}`);
      if (!image) return h(`figure.${side}`, {}, caption);
      // The id makes each version an address of its own.
      const src = view.addressOf("image", {
        ...fieldsOf(comparison, item),
        side,
        id: page.file[`${side}_id`],
      });
      const picture = h("img", { src, alt: t(side) });
      picture.onload = () => caption.append(` · ${picture.naturalWidth} × ${picture.naturalHeight}`);
      picture.onerror = () => picture.replaceWith(hint(t("badImage")));
      return h(`figure.${side}`, {}, caption, picture);
    };
    return h(".sides", {}, figure("old"), figure("new"));
  }

  /**
   * @param {Comparison} comparison
   * @param {Item} item
   * @param {number} offset
   */
  async #pageOfLines(comparison, item, offset) {
    const { api, t, state } = this.#view;
    const fields = { ...fieldsOf(comparison, item), offset };
    const [page] = await Promise.all([api.get("file-diff", fields), loadDiffLibrary()]);
    const table = diffTable(page, state.layout, t);
    if (page.lines.length > 0) {
      // The lines are readable without their colours, so they do not wait for them.
      api.get("colours", fields).then(
        ({ lines }) => paintLines(table, page.lines, lines),
        () => null,
      );
    }
    const reverse = this.#reverser(comparison, item);
    const hasHunks = item.file?.status === "modified" && !item.other;
    if (reverse && hasHunks) addHunkButtons(table, page, t("reverseHunk"), reverse);

    /** @type {HTMLElement[]} */
    const parts = [table];
    if (page.lines.some((line) => line.cut)) {
      parts.unshift(h("p.warning", {}, t("longLines", commandFor(comparison, item))));
    }
    if (page.next_offset) parts.push(this.#nextPageButton(comparison, item, page.next_offset));
    return { page, parts };
  }

  /**
   * @param {Comparison} comparison
   * @param {Item} item
   * @param {number} offset
   */
  #nextPageButton(comparison, item, offset) {
    const button = h("button.link.next", {}, this.#view.t("cut"));
    button.onclick = async () => {
      try {
        const { parts } = await this.#pageOfLines(comparison, item, offset);
        button.replaceWith(...parts);
      } catch (error) {
        button.replaceWith(this.#view.problem(error));
      }
    };
    return button;
  }
}

/**
 * @param {Comparison} comparison
 * @param {Item} item
 */
function fieldsOf({ asked }, { path, file, other }) {
  return { ...asked, path, old_path: file?.old_path, meanwhile: other ? 1 : null };
}

/**
 * What prints these lines in full.
 * @param {Comparison} comparison
 * @param {Item} item
 */
function commandFor({ asked, summary }, { other }) {
  const { record, from, to } = summary;
  if (record?.kind === "turn" && !asked.step && !other) return `rewind changes ${record.id}`;
  return `rewind diff ${from} ${to === from ? "" : (to ?? "")}`;
}
