// What a plan says beside its changes: warnings, conflicts, and what stays and why.
/** @import { RewindDialog } from "../dialog.js" */
import { h, visible } from "../dom.js";
import { reason } from "../messages.js";
import { pathRow, section } from "./widgets.js";

/** The dialog says this in its own words, since the user chose with ticks. */
const ABOUT_CHOSEN_HUNKS = ["only-chosen-hunks", "only-chosen-hunks-forked"];

/** @param {Plan} plan */
export function warningsOf(plan) {
  const warnings = plan.warnings.map((text, place) => ({ text, meaning: plan.warning_codes[place] }));
  return warnings.filter(({ meaning }) => !ABOUT_CHOSEN_HUNKS.includes(meaning?.code ?? ""));
}

/**
 * @param {RewindDialog} dialog
 * @param {Plan} plan
 */
export function warnings({ t }, plan) {
  return warningsOf(plan).map(({ text, meaning }) => h("p.warning", {}, visible(t.message(text, meaning))));
}

/**
 * @param {RewindDialog} dialog
 * @param {Plan} plan
 */
export function whatStays(dialog, plan) {
  const { t } = dialog;
  /** @param {PathNote} note */
  const noteRow = (note) => pathRow(note.path, reason(note.reason, t.language));
  /** @param {Left} left */
  const leftRow = ({ path, reason: how, by, by_user }) =>
    pathRow(path, [t(`left-${how}`), ...people(dialog, by, by_user)].join(t("separator")));
  const isOneOfMany = plan.action === "revert";
  return [
    section(dialog, "unrestorable", plan.unrestorable, noteRow),
    section(dialog, "kept", plan.kept, noteRow),
    section(dialog, isOneOfMany ? "leftSince" : "left", plan.left, leftRow),
  ];
}

/**
 * @param {RewindDialog} dialog
 * @param {Conflict} conflict
 */
export function conflictRow(dialog, conflict) {
  const { t } = dialog;
  const { lines, programs } = conflict;
  const isOneLine = lines.length === 1 && lines[0][0] === lines[0][1];
  const key = `why-${conflict.reason}`;
  const explanation = [t.has(key) ? t(key) : t("noCopyPossible", reason(conflict.reason, t.language))];
  if (lines.length > 0) explanation.push(t(isOneLine ? "line" : "lines", lines.map(lineSpan).join(", ")));
  if (programs.length > 0) explanation.push(visible(programs.join(", ")));
  explanation.push(...people(dialog, conflict.by, conflict.by_user));
  const others = people(dialog, conflict.also_by, conflict.also_by_user);
  if (others.length > 0) explanation.push(t("forceTakes", others.join(", ")));
  if (!conflict.can_force) explanation.push(t("notForceable"));
  return pathRow(conflict.path, explanation.join(t("separator")));
}

/**
 * @param {RewindDialog} dialog
 * @param {string[]} sessions
 * @param {boolean} hasUser
 */
function people(dialog, sessions, hasUser) {
  const names = sessions.map((session) => `“${dialog.nameOf(session)}”`).join(", ");
  const phrases = sessions.length > 0 ? [dialog.t("by", names)] : [];
  return hasUser ? [...phrases, dialog.t("byHand")] : phrases;
}

/** @param {[number, number]} span */
function lineSpan([first, last]) {
  return first === last ? String(first) : `${first}-${last}`;
}
