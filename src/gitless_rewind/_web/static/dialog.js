// The rewind dialog. It applies exactly the plan that it last showed.
import { dialogTranslator } from "./dialog/strings.js";
import { choice, fill, h, hint, keepingFocus, oneLine, paged, problem, styledRoot, visible } from "./dom.js";
import { explain } from "./messages.js";

/** @param {DialogOptions} options */
export async function openRewind(options) {
  const { host, root, styled } = styledRoot(document.body);
  host.dataset.theme = options.theme;
  host.dataset.floating = "";
  const dialog = new RewindDialog(root, options);
  const sheet = h("link", { rel: "stylesheet", href: new URL("dialog/dialog.css", import.meta.url).href });
  const ownStyles = new Promise((resolve) => {
    sheet.onload = resolve;
    sheet.onerror = resolve;
  });
  root.append(sheet);
  await Promise.all([styled, ownStyles]);
  dialog.open();
}

class RewindDialog {
  #root;
  #options;
  #t;
  #node;

  /** @type {RestoreRequest} What is asked for, apart from the choice of paths. */
  #request;
  /** @type {Set<string>} The paths that the user has unticked. */
  #skipped = new Set();
  /** What to do about conflicts: "stop", "skip_conflicts" or "force". */
  #resolution = "stop";

  /** @type {Plan | null} The plan for all paths, so that unticked ones are still listed. */
  #fullPlan = null;
  /** @type {Plan | null} The plan for the ticked paths. This is the one that is applied. */
  #plan = null;
  /** @type {unknown} */
  #failure = null;
  /** @type {"idle" | "previewing" | "applying"} */
  #activity = "idle";
  /** Answers may come out of order. Only that of the latest preview is shown. */
  #latestPreview = 0;

  /**
   * @param {ShadowRoot} root
   * @param {DialogOptions} options
   */
  constructor(root, options) {
    this.#root = root;
    this.#options = options;
    this.#t = dialogTranslator(options.t);
    this.#request = { checkpoint: options.checkpoint, session: options.session, fork: options.mustFork };
    this.#node = root.appendChild(h("dialog", { lang: options.t.language, "aria-labelledby": "heading" }));
    // It stays open while files are being written. A second Escape cannot be cancelled, so then it reopens.
    this.#node.oncancel = (event) => {
      if (this.#activity === "applying") event.preventDefault();
    };
    this.#node.onclose = () => {
      if (this.#activity === "applying") this.#node.showModal();
      else root.host.remove();
    };
  }

  open() {
    this.#preview();
    this.#node.showModal();
  }

  // The choice of paths.

  #allPaths() {
    if (!this.#fullPlan) return [];
    const rows = [...this.#fullPlan.changes, ...this.#fullPlan.conflicts];
    return [...new Set(rows.map((row) => row.path))];
  }

  /** A path stands for all that is below it, so one above a skipped path cannot be chosen. */
  #chosenPaths() {
    const excluded = new Set([...this.#skipped].flatMap(withParents));
    return this.#allPaths().filter((path) => !excluded.has(path.replace(/\/$/, "")));
  }

  #isAllSkipped() {
    return this.#skipped.size > 0 && this.#chosenPaths().length === 0;
  }

  /** Names the chosen paths or the skipped ones, whichever are fewer: thousands would not fit an address. */
  #requestWithPaths() {
    if (this.#skipped.size === 0) return this.#request;
    const chosen = this.#chosenPaths();
    if (chosen.length < this.#skipped.size) return { ...this.#request, path: chosen };
    return { ...this.#request, skip: [...this.#skipped] };
  }

  // Talking to the server.

  /**
   * @param {RestoreRequest} changes
   * @param {unknown} failure one to go on showing above the new plan
   */
  async #preview(changes = {}, failure = null) {
    const { api } = this.#options;
    this.#latestPreview += 1;
    const thisPreview = this.#latestPreview;
    const isOutdated = () => thisPreview !== this.#latestPreview;
    this.#request = { ...this.#request, ...changes };
    this.#failure = failure;
    this.#activity = "previewing";
    this.#draw();
    try {
      let plan = await api.get("rewind", this.#request);
      if (isOutdated()) return;
      this.#fullPlan = plan;
      if (this.#skipped.size > 0 && !this.#isAllSkipped()) {
        plan = await api.get("rewind", this.#requestWithPaths());
        if (isOutdated()) return;
      }
      this.#plan = plan;
    } catch (error) {
      if (isOutdated()) return;
      this.#plan = null;
      this.#failure = error;
    }
    this.#activity = "idle";
    this.#draw();
  }

  async #apply() {
    const { api, onDone } = this.#options;
    this.#activity = "applying";
    this.#draw();
    try {
      const done = await api.post("rewind", { ...this.#requestWithPaths(), plan: this.#plan?.plan });
      this.#activity = "idle";
      if (await onDone(done)) this.#node.close();
      else this.#drawResult(done);
    } catch (error) {
      this.#preview({}, error);
    }
  }

  /** @param {Plan} done */
  #previewRedo(done) {
    this.#request = { action: "redo", session: done.session };
    this.#skipped = new Set();
    this.#resolution = "stop";
    this.#fullPlan = null;
    this.#preview();
  }

  // Drawing the preview.

  #isRedo() {
    return this.#request.action === "redo";
  }

  /** The plan that the ticks stand for. There is none while the server is working it out. */
  #settledPlan() {
    if (this.#activity !== "idle" || this.#isAllSkipped()) return null;
    return this.#plan;
  }

  #draw() {
    const t = this.#t;
    const plan = this.#settledPlan();
    const applyButton = h(
      "button.primary",
      { disabled: !plan || plan.blocked, "data-key": "apply", onclick: () => this.#apply() },
      t(this.#isRedo() ? "redo" : "rewind"),
    );
    const parts = [
      h("h2", { id: "heading" }, this.#heading()),
      h(".body", { ariaBusy: String(this.#activity !== "idle") }, this.#body()),
      h("footer", {}, this.#closeButton(t("cancel")), applyButton),
    ];
    keepingFocus(this.#root, () => keepingScroll(this.#node, () => fill(this.#node, parts)));
  }

  #heading() {
    if (this.#isRedo()) return this.#t("redoTitle");
    return this.#t(this.#options.canFork ? "before" : "rewindHere");
  }

  /** @returns {Child} */
  #body() {
    const fullPlan = this.#fullPlan;
    const failure = this.#failure ? problem(explain(this.#failure, this.#t.language)) : null;
    if (!fullPlan) return failure ?? hint(this.#t("loading"));

    const preview = [failure, this.#planSections(fullPlan)];
    if (this.#isAllSkipped()) preview.push(hint(this.#t("chooseSome")));
    if (this.#isRedo()) return preview;
    return [
      fullPlan.label ? h("blockquote", {}, oneLine(fullPlan.label)) : null,
      this.#scopeChoice(fullPlan),
      preview,
      this.#forkOption(),
    ];
  }

  /** @param {Plan} fullPlan */
  #scopeChoice(fullPlan) {
    const t = this.#t;
    const scopes = { session: t("own"), workspace: t("all") };
    return choice(t("reverse"), scopes, this.#request.scope ?? fullPlan.scope, (scope) => {
      this.#skipped = new Set();
      this.#preview({ scope });
    });
  }

  #forkOption() {
    if (this.#options.mustFork) return hint(this.#t("willFork"));
    if (!this.#options.canFork) return null;
    const isTicked = Boolean(this.#request.fork);
    return checkbox("fork", isTicked, (fork) => this.#preview({ fork }), this.#t("alsoFork"));
  }

  /** @param {Plan} fullPlan */
  #otherSessionNote({ session, scope }) {
    const sessionMatters = scope === "session" || this.#request.fork;
    if (!sessionMatters || session === this.#options.session || this.#isRedo()) return null;
    return h("p", {}, this.#t("ofSession", this.#options.nameOf(session)));
  }

  /**
   * The ticks are read from the plan that will be applied, and each of its rows is listed.
   * @param {Plan} fullPlan
   */
  #planSections(fullPlan) {
    const t = this.#t;
    const plan = this.#settledPlan();
    const conflicts = mergeByPath(fullPlan.conflicts, plan?.conflicts ?? []);
    const changes = mergeByPath(fullPlan.changes, plan?.changes ?? []);
    const ticked = new Set(plan ? plan.changes.map((change) => change.path) : this.#chosenPaths());
    const allFilesBox = fullPlan.changes.length > 1 ? this.#allFilesBox() : null;
    return [
      this.#otherSessionNote(fullPlan),
      warnings(plan ?? fullPlan, t),
      plan && !plan.complete && !plan.blocked ? h("p.warning", {}, t("incomplete")) : null,
      this.#section(t("conflicts"), conflicts, (row) => this.#conflictRow(row), this.#resolutionChoice()),
      this.#section(t("willChange"), changes, (row) => this.#changeRow(row, ticked), allFilesBox),
      changes.length + conflicts.length === 0 ? h("p", {}, t("nothing")) : null,
      this.#section(t("kept"), fullPlan.kept, (row) => pathRow(row.path, t(row.reason))),
      this.#section(t("unrestorable"), fullPlan.unrestorable, (row) => pathRow(row.path, t(row.reason))),
      this.#offerOptions(fullPlan),
      this.#section(t("left"), fullPlan.left, (row) => this.#leftRow(row)),
    ];
  }

  /**
   * An offer that was taken is no longer in the plan, so its box is drawn from the request.
   * @param {Plan} fullPlan
   */
  #offerOptions(fullPlan) {
    const taken = this.#request.also ?? [];
    const kinds = [...new Set([...taken, ...fullPlan.offers.map((offer) => offer.kind)])].sort();
    return kinds.map((kind) => {
      const paths = fullPlan.offers.find((offer) => offer.kind === kind)?.paths ?? [];
      const others = taken.filter((other) => other !== kind);
      /** @param {boolean} isTicked */
      const onChange = (isTicked) => this.#preview({ also: isTicked ? [...others, kind] : others });
      const rows = paged(paths, (path) => pathRow(path, ""), this.#t);
      const box = checkbox(`also ${kind}`, taken.includes(kind), onChange, this.#t(`also-${kind}`));
      return h("section", {}, box, h("ul", {}, rows));
    });
  }

  /** @param {Left} left */
  #leftRow({ path, reason, by, by_user }) {
    return pathRow(path, [this.#t(reason), ...this.#people(by, by_user)].join("; "));
  }

  /**
   * @param {string[]} sessions
   * @param {boolean} hasUser
   */
  #people(sessions, hasUser) {
    const names = sessions.map((session) => this.#options.nameOf(session)).join(", ");
    const phrases = sessions.length > 0 ? [this.#t("by", names)] : [];
    return hasUser ? [...phrases, this.#t("byHand")] : phrases;
  }

  /**
   * @template Row
   * @param {string} title
   * @param {Row[]} rows
   * @param {(row: Row) => HTMLElement} render
   * @param {Child} [footer]
   */
  #section(title, rows, render, footer) {
    if (rows.length === 0) return null;
    const heading = h("h3", {}, `${title} (${rows.length})`);
    return h("section", {}, heading, h("ul", {}, paged(rows, render, this.#t)), footer);
  }

  /** @param {Conflict} conflict */
  #conflictRow({ path, reason, by, by_user, lines, also_by, also_by_user }) {
    const t = this.#t;
    // These two words also have a text as a file's status.
    const key = reason === "binary" || reason === "deleted" ? `why-${reason}` : reason;
    const explanation = [t(key)];
    if (lines.length > 0) explanation.push(t("lines", lines.map(lineSpan).join(", ")));
    explanation.push(...this.#people(by, by_user));
    const others = this.#people(also_by, also_by_user);
    if (others.length > 0) explanation.push(t("forceTakes", others.join(", ")));
    return pathRow(path, explanation.join("; "));
  }

  #resolutionChoice() {
    const t = this.#t;
    const resolutions = { stop: t("stop"), skip_conflicts: t("skip_conflicts"), force: t("force") };
    return choice(t("conflicts"), resolutions, this.#resolution, (chosen) => {
      this.#resolution = chosen;
      this.#preview({ force: chosen === "force", skip_conflicts: chosen === "skip_conflicts" });
    });
  }

  /**
   * @param {Change} change
   * @param {Set<string>} ticked
   */
  #changeRow({ path, action }, ticked) {
    /** @param {boolean} isTicked */
    const onChange = (isTicked) => {
      if (isTicked) this.#skipped.delete(path);
      else this.#skipped.add(path);
      this.#preview();
    };
    const verb = h(`span.action.${action}`, {}, this.#t(`do-${action}`));
    const label = [verb, " ", h("code", {}, visible(path))];
    return h("li", {}, checkbox(`file ${path}`, ticked.has(path), onChange, label));
  }

  #allFilesBox() {
    /** @param {boolean} isTicked */
    const onChange = (isTicked) => {
      this.#skipped = new Set(isTicked ? [] : this.#allPaths());
      this.#preview();
    };
    return checkbox("all", this.#skipped.size === 0, onChange, this.#t("chooseAll"));
  }

  /** @param {string} text */
  #closeButton(text) {
    const disabled = this.#activity === "applying";
    const onclick = () => this.#node.close();
    return h("button", { disabled, autofocus: true, "data-key": "close", onclick }, text);
  }

  // Drawing the result.

  /** @param {Plan} done */
  #drawResult(done) {
    const t = this.#t;
    const wasRedo = done.action === "redo";
    const redoButton = wasRedo ? null : h("button", { onclick: () => this.#previewRedo(done) }, t("redo"));
    const closeButton = this.#closeButton(t("close"));
    const body = [
      h("p", {}, `${t("changed", done.changes.length)} ${t("saved", done.rescue)}`),
      textToCopy(t("prompt"), done.prompt),
      textToCopy(t("openFork"), commandToOpen(done)),
    ];
    fill(
      this.#node,
      h("h2", { id: "heading" }, t(resultTitle(done))),
      h(".body", {}, body),
      h("footer", {}, redoButton, closeButton),
    );
    closeButton.focus();
  }
}

/** @param {Plan} done */
function resultTitle(done) {
  if (!done.complete) return "partlyDone";
  return done.action === "redo" ? "redone" : "done";
}

/** @param {[number, number]} span */
function lineSpan([first, last]) {
  return first === last ? String(first) : `${first}-${last}`;
}

/**
 * "a/b/c" gives "a", "a/b" and "a/b/c".
 * @param {string} path
 */
function withParents(path) {
  const names = path.split("/");
  return names.map((_, depth) => names.slice(0, depth + 1).join("/"));
}

/**
 * One row for each path. Where both lists have one, the second's is taken.
 * @template {{ path: string }} Row
 * @param {Row[]} first
 * @param {Row[]} second
 */
function mergeByPath(first, second) {
  const byPath = new Map([...first, ...second].map((row) => [row.path, row]));
  return [...byPath.values()];
}

/**
 * @param {Plan} plan
 * @param {Translator} t
 */
function warnings(plan, t) {
  return plan.warnings.map((english, place) => {
    const text = t.message(english, plan.warning_codes?.[place]);
    return h("p.warning", {}, visible(text));
  });
}

/**
 * @param {string} path
 * @param {string} explanation
 */
function pathRow(path, explanation) {
  return h("li", {}, h("code", {}, visible(path)), h("span.why", {}, explanation));
}

/**
 * @param {string} key
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onChange
 * @param {Child} label
 */
function checkbox(key, checked, onChange, label) {
  const input = h("input", { type: "checkbox", checked, "data-key": key });
  input.onchange = () => onChange(input.checked);
  return h("label", {}, input, label);
}

/**
 * @param {string} label
 * @param {string | null} value
 */
function textToCopy(label, value) {
  if (!value) return null;
  const area = h("textarea", { readOnly: true, value });
  area.onfocus = () => area.select();
  return h("label.text", {}, label, area);
}

/** @param {Plan} done */
function commandToOpen(done) {
  const command = done.open_command.map(quoteForShell).join(" ");
  return done.open_folder ? `cd ${quoteForShell(done.open_folder)} && ${command}` : command;
}

/** @param {string} word */
function quoteForShell(word) {
  if (/^[\w./=:-]+$/.test(word)) return word;
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * After the redraw, each list shows as many rows as before and is scrolled as far.
 * @param {HTMLElement} dialog
 * @param {() => void} redraw
 */
function keepingScroll(dialog, redraw) {
  const scrollers = () => [...dialog.querySelectorAll(".body, ul")];
  const before = scrollers().map((node) => ({ top: node.scrollTop, rows: node.children.length }));
  redraw();
  for (const [place, node] of scrollers().entries()) {
    const { top, rows } = before[place] ?? { top: 0, rows: 0 };
    while (node.children.length < rows) {
      const showMore = node.querySelector(":scope > li > .link");
      if (!(showMore instanceof HTMLElement)) break;
      showMore.click();
    }
    node.scrollTop = top;
  }
}
