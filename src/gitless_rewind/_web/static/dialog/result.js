// The screen after a restore: what was done, what was not, and the way back.
/** @import { RewindDialog } from "../dialog.js" */
import { h, problem } from "../dom.js";
import { explain } from "../messages.js";
import { conflictRow, warnings, whatStays } from "./notes.js";
import { pathRow, section } from "./widgets.js";

/**
 * The server judges only what was ticked, so the preview has a say too.
 * @param {Outcome} outcome
 */
export function isComplete({ done, seen, isOneHunk }) {
  return done.complete && (seen.complete || isOneHunk);
}

/**
 * @param {RewindDialog} dialog
 * @param {Outcome} outcome
 * @returns {DialogScreen}
 */
export function resultScreen(dialog, outcome) {
  const { t } = dialog;
  const { done, laterFailure } = outcome;
  const body = [
    laterFailure ? problem(explain(laterFailure, t.language)) : null,
    h("p.summary", {}, aboutFiles(dialog, outcome).join(t("betweenSentences"))),
    aboutConversation(dialog, done),
    warnings(dialog, done),
    outcome.isOneHunk ? null : remains(dialog, outcome),
    textToCopy(t("prompt"), done.prompt),
    textToCopy(t("openFork"), commandToOpen(done)),
  ];
  const canTakeBack = done.rescue || (done.prompt !== null && done.archived);
  const takeBack = { "data-key": "take-back", onclick: () => dialog.takeBack(done) };
  const footer = [
    h("button", { "data-key": "close", onclick: () => dialog.close() }, t("close")),
    canTakeBack ? h("button", takeBack, t("apply-takeBack")) : null,
  ];
  return { title: t(titleKey(outcome)), body: h("fieldset", {}, body), footer };
}

/** @param {Outcome} outcome */
function titleKey(outcome) {
  if (!isComplete(outcome)) return "partlyDone";
  const { done, kind, spared, isOneHunk } = outcome;
  if (spared === 0 || kind === "chat" || isOneHunk) return `done-${kind}`;
  return done.rescue ? "done-chosen" : "done-revived";
}

/**
 * @param {RewindDialog} dialog
 * @param {Outcome} outcome
 */
function aboutFiles({ t }, { done, spared, isOneHunk }) {
  if (!done.rescue) return [t("noFileChanged")];
  const sentences = [t("changed", done.changes.length)];
  if (spared > 0 && !isOneHunk) sentences.push(t("spared", spared));
  return [...sentences, t("saved", done.rescue)];
}

/**
 * @param {RewindDialog} dialog
 * @param {Plan} done
 */
function aboutConversation(dialog, { prompt, archived, revived }) {
  const { t } = dialog;
  const sentences = [];
  if (prompt !== null) sentences.push(t("forked"));
  if (revived) sentences.push(t("revived", dialog.nameOf(revived)));
  if (archived) sentences.push(t(revived ? "nowArchived" : "originalArchived", dialog.nameOf(archived)));
  return sentences.length > 0 ? h("p", {}, sentences.join(t("betweenSentences"))) : null;
}

/**
 * @param {RewindDialog} dialog
 * @param {Outcome} outcome
 */
function remains(dialog, { seen, isForced }) {
  const offered = seen.offers.flatMap(({ kind, paths }) => paths.map((path) => ({ kind, path })));
  const conflicts = isForced ? [] : seen.conflicts;
  return [
    section(dialog, "conflictsLeft", conflicts, (conflict) => conflictRow(dialog, conflict)),
    section(dialog, "notTaken", offered, ({ kind, path }) => pathRow(path, dialog.t(`offered-${kind}`))),
    whatStays(dialog, seen),
  ];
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
