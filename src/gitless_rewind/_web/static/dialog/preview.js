// The screen before a restore, and during it.
/** @import { RewindDialog } from "../dialog.js" */
import { h, oneLine, problem } from "../dom.js";
import { explain } from "../messages.js";
import { UnknownOutcome } from "./attempt.js";
import { changesSection } from "./changes.js";
import { conflictsSection, extentChoices, forkChoice, offerChoices } from "./choices.js";
import { warnings, whatStays } from "./notes.js";

/**
 * @param {RewindDialog} dialog
 * @returns {DialogScreen}
 */
export function previewScreen(dialog) {
  const { t, draft } = dialog;
  const { plan } = draft;
  const loading = draft.isLoading ? h("p.why", {}, t("loading")) : null;
  const body = [alerts(dialog), plan ? planParts(dialog, plan) : loading];
  return {
    title: t(titleKey(dialog)),
    body: h("fieldset", { disabled: Boolean(dialog.progress) }, body),
    footer: footer(dialog),
  };
}

/** @param {RewindDialog} dialog */
function titleKey({ draft }) {
  const { subject, plan } = draft;
  const kind = draft.kind();
  if (kind === "rewind") {
    const isTurn = plan ? plan.target?.kind === "turn" : subject.canFork;
    return isTurn ? "title-before" : "title-here";
  }
  if (kind !== "revert") return `title-${kind}`;
  if (subject.hunk) return "title-hunk";
  if (subject.paths) return "title-file";
  return plan ? "title-revert" : "apply-revert"; // it may yet turn out to be a restore's row
}

/** @param {RewindDialog} dialog */
function alerts({ t, draft }) {
  const { failure, surprises } = draft;
  const text = failure instanceof UnknownOutcome ? t("unknownOutcome") : explain(failure, t.language);
  const canRetry = !draft.isLoading && !draft.hasPlan;
  return [
    failure ? problem(text) : null,
    canRetry ? h("button.retry", { "data-key": "retry", onclick: () => draft.refresh() }, t("retry")) : null,
    surprises > 0 ? h("p.warning", { role: "status" }, t("planChanged", surprises)) : null,
    draft.missesHunk ? h("p.warning", {}, t("hunkNotFound")) : null,
  ];
}

/**
 * @param {RewindDialog} dialog
 * @param {Preview} plan
 */
function planParts(dialog, plan) {
  const { t, draft } = dialog;
  const hasLabel = plan.label && plan.target?.kind !== "rescue" && draft.kind() !== "takeBack";
  const label = hasLabel ? h("blockquote", {}, oneLine(plan.label)) : null;
  const head = [label, extentChoices(dialog, plan), forkChoice(dialog)];
  if (!draft.hasPlan && !draft.isLoading) return head;
  const hasFiles = draft.choices.extent !== "chat";
  const isEmpty = plan.changes.length + plan.conflicts.length === 0;
  const isIncomplete = !plan.complete && !plan.blocked && !draft.subject.hunk && draft.kind() !== "chat";
  return [
    head,
    h("p.summary", {}, summary(dialog, plan).join(t("betweenSentences"))),
    warnings(dialog, plan),
    isIncomplete ? h("p.warning", {}, t("incomplete")) : null,
    hasFiles ? conflictsSection(dialog, plan) : null,
    hasFiles ? offerChoices(dialog, plan) : null,
    changesSection(dialog),
    hasFiles && isEmpty ? h("p", {}, t("nothing")) : null,
    whatStays(dialog, plan),
  ];
}

/**
 * What will happen, in a few sentences.
 * @param {RewindDialog} dialog
 * @param {Preview} plan
 */
function summary(dialog, plan) {
  const { t, draft } = dialog;
  const sentences = [aboutFiles(dialog, plan)];
  const forks = plan.prompt !== null;
  const sessionMatters = plan.action === "restore" && (plan.scope === "session" || forks);
  if (sessionMatters && plan.session !== draft.subject.session) {
    sentences.push(t("ofSession", dialog.nameOf(plan.session)));
  }
  if (forks) sentences.push(t(plan.archived ? "willForkAndArchive" : "willFork"));
  if (plan.revived) sentences.push(t("willRevive", dialog.nameOf(plan.revived)));
  if (plan.revived && plan.archived) sentences.push(t("willArchive", dialog.nameOf(plan.archived)));
  return sentences;
}

/**
 * @param {RewindDialog} dialog
 * @param {Preview} plan
 */
function aboutFiles({ t, draft }, { target, later_turns, scope }) {
  const kind = draft.kind();
  if (kind === "takeBack") {
    const movesFiles = target?.kind === "rescue" && !draft.leavesFiles();
    return movesFiles ? t("about-takeBack", t.time(target.time)) : t("about-chat");
  }
  if (kind !== "rewind") return t(`about-${kind}`);
  const whose = t(scope === "workspace" ? "about-everyone" : "about-session");
  if (later_turns === 0) return whose;
  const later = t(later_turns === 1 ? "oneLaterTurn" : "laterTurns", later_turns);
  return whose + t("betweenSentences") + later;
}

/** @param {RewindDialog} dialog */
function footer(dialog) {
  const { t, draft, progress } = dialog;
  const obstacle = draft.obstacle();
  const hasNothingToPress = obstacle === "nothingToDo";
  const isOff = Boolean(progress || obstacle);
  const reason = progress ? progressParts(dialog, progress) : obstacle && t(obstacle);
  const close = { disabled: !dialog.canClose(), "data-key": "close", onclick: () => dialog.close() };
  const apply = { disabled: isOff, "data-key": "apply", onclick: () => dialog.apply() };
  const described = { "aria-describedby": isOff ? "reason" : null };
  return [
    h(".reason", { id: "reason", role: "status" }, reason),
    h("button", { ...close, ...described }, t(hasNothingToPress || progress ? "close" : "cancel")),
    hasNothingToPress ? null : h("button.primary", { ...apply, ...described }, t(`apply-${draft.kind()}`)),
  ];
}

/**
 * @param {RewindDialog} dialog
 * @param {Progress} progress
 */
function progressParts({ t }, progress) {
  if (progress.state === "unreachable") return [h("progress"), t("unreachable")];
  if (progress.state !== "running" || !progress.total) return [h("progress"), t("applying")];
  const { stage, done = 0, total } = progress;
  const key = t.has(`stage-${stage}`) ? `stage-${stage}` : "stage-Checking";
  return [h("progress", { max: total, value: done }), t(key, { done, total })];
}
