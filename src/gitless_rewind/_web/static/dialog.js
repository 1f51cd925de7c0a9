// The rewind dialog. It applies what it shows as ticked, and nothing else. Its parts are in dialog/.
import { applyAndFollow } from "./dialog/attempt.js";
import { Draft } from "./dialog/draft.js";
import { warningsOf } from "./dialog/notes.js";
import { previewScreen } from "./dialog/preview.js";
import { isComplete, resultScreen } from "./dialog/result.js";
import { dialogTranslator } from "./dialog/strings.js";
import { keepingScroll } from "./dialog/widgets.js";
import { fill, h, keepingFocus, oneLine, styledRoot } from "./dom.js";

/** @param {DialogOptions} options */
export async function openRewind(options) {
  const { host, root, styled } = styledRoot(document.body);
  host.dataset.theme = options.theme;
  host.dataset.floating = "";
  const sheet = h("link", { rel: "stylesheet", href: new URL("dialog/dialog.css", import.meta.url).href });
  const ownStyles = new Promise((resolve) => {
    sheet.onload = resolve;
    sheet.onerror = resolve;
  });
  root.append(sheet);
  const dialog = new RewindDialog(root, options);
  await Promise.all([styled, ownStyles]);
  dialog.open();
}

export class RewindDialog {
  /** @type {Draft} */
  draft;
  /** @type {Progress | null} Set while a restore is under way. */
  progress = null;
  /** @type {Map<string, number>} How many rows each long list shows. */
  rowLimits = new Map();

  #root;
  #options;
  #node;
  /** @type {Outcome | null} */
  #outcome = null;
  #closed = new AbortController();

  /**
   * @param {ShadowRoot} root
   * @param {DialogOptions} options
   */
  constructor(root, options) {
    this.t = dialogTranslator(options.t);
    this.#root = root;
    this.#options = options;
    this.draft = new Draft(options.api, options, () => this.draw());
    this.#node = root.appendChild(h("dialog", { lang: options.t.language, "aria-labelledby": "heading" }));
    this.#node.oncancel = (event) => {
      if (!this.canClose()) event.preventDefault();
    };
    // A browser lets only one request to close be cancelled, so after a second the dialog opens again.
    this.#node.onclose = () => {
      if (this.canClose()) this.close();
      else this.#node.showModal();
    };
  }

  open() {
    // Ahead of a host's own listeners, which may keep Escape from closing a dialog.
    const listening = { capture: true, signal: this.#closed.signal };
    window.addEventListener("keydown", (event) => this.#closeOnEscape(event), listening);
    this.#node.showModal();
    this.draft.refresh();
  }

  // For the dialog's parts.

  /** It stays open while files are being written, unless the server cannot be reached. */
  canClose() {
    return !this.progress || this.progress.state === "unreachable";
  }

  close() {
    if (!this.canClose()) return;
    this.#closed.abort();
    this.#node.close();
    this.#root.host.remove();
  }

  /**
   * A session's title. The plan knows those that the view has not loaded.
   * @param {string} session
   */
  nameOf(session) {
    const name = this.#options.nameOf(session);
    const known = [...(this.draft.plan?.sessions ?? []), ...(this.#outcome?.done.sessions ?? [])];
    const title = known.find(({ id }) => id === session)?.title;
    return name === session && title ? oneLine(title) : name;
  }

  async apply() {
    const { draft } = this;
    if (this.progress || draft.obstacle()) return;
    this.#showProgress({ state: "waiting" });
    try {
      const { body, server, expectation } = await draft.order();
      const following = { server, signal: this.#closed.signal, onProgress: this.#showProgress.bind(this) };
      const done = await applyAndFollow(this.#options.api, body, following);
      await this.#finish({ done, ...expectation });
    } catch (error) {
      this.progress = null;
      if (!this.#closed.signal.aborted) await draft.refreshAfter(error);
    }
  }

  /**
   * Goes on to the preview of taking a restore back.
   * @param {Plan} done
   */
  takeBack({ rescue, session }) {
    /** @type {Subject} */
    const subject = rescue ? { action: "revert", checkpoint: rescue } : { action: "unfork", session };
    this.#outcome = null;
    this.rowLimits.clear();
    this.draft = new Draft(this.#options.api, subject, () => this.draw());
    this.draft.refresh();
  }

  draw() {
    const { title, body, footer } = this.#outcome ? resultScreen(this, this.#outcome) : previewScreen(this);
    const isBusy = Boolean(this.progress) || this.draft.isLoading;
    const parts = [
      h("h2", { id: "heading" }, title),
      h(".body", { ariaBusy: String(isBusy), "data-scroll": "body" }, body),
      h("footer", {}, footer),
    ];
    const keepsPlace = !this.draft.takeNews(); // which is at the top
    keepingFocus(this.#root, () => keepingScroll(this.#node, keepsPlace, () => fill(this.#node, parts)));
    const hasLostFocus = !this.#root.activeElement || this.#root.activeElement === this.#node;
    if (hasLostFocus) this.#node.querySelector("footer")?.querySelector("button")?.focus();
  }

  /** @param {KeyboardEvent} event */
  #closeOnEscape(event) {
    if (event.key !== "Escape") return;
    event.preventDefault();
    event.stopImmediatePropagation();
    this.close();
  }

  /** @param {Progress} progress */
  #showProgress(progress) {
    this.progress = progress;
    this.draw();
  }

  /** @param {Outcome} outcome */
  async #finish(outcome) {
    const { done, seen } = outcome;
    let wantsToClose = false;
    try {
      wantsToClose = Boolean(await this.#options.onDone(done));
    } catch (error) {
      outcome.laterFailure = error; // the restore is done all the same
    }
    this.progress = null;
    this.#outcome = outcome;
    fill(this.#node); // so that the result starts at its top
    const hasNewWarning = warningsOf(done).some(({ text }) => !seen.warnings.includes(text));
    if (wantsToClose && isComplete(outcome) && !hasNewWarning) this.close();
    else this.draw();
  }
}
