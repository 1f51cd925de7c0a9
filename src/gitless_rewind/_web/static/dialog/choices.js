// The controls that change what is asked for. Each brings a new preview.
/** @import { RewindDialog } from "../dialog.js" */
import { choice, h, visible } from "../dom.js";
import { conflictRow } from "./notes.js";
import { checkbox, list, pathRow } from "./widgets.js";

/** The warnings for files of the reserve that are in conflict. */
const NEED_FORCE = ["uncovered-changed-since", "uncovered-uncertain"];
const GIT_FOLDER = /(^|\/)\.git\/$/;

/**
 * How far a rewind goes, and whose changes it takes.
 * @param {RewindDialog} dialog
 * @param {Preview} plan
 */
export function extentChoices(dialog, plan) {
  const { t, draft } = dialog;
  const { action = "restore", canFork } = draft.subject;
  if (action !== "restore") return null;
  const { extent, scope = plan.scope } = draft.choices;
  const isTurn = plan.target?.kind === "turn";
  const hasLater = draft.laterTurns > 0;
  /** @type {Record<string, string>} */
  const extents = { since: t(hasLater ? "withLater" : "theFiles") };
  if (isTurn && hasLater) extents.turn = t("onlyTurn");
  if (canFork) extents.chat = t("onlyChat");
  /** @param {string} chosen */
  const chooseExtent = (chosen) => draft.chooseAnew({ extent: /** @type {Choices["extent"]} */ (chosen) });
  const scopes = { session: t("own"), workspace: t("all") };
  return h(
    ".choices",
    {},
    Object.keys(extents).length > 1 ? choice(t("extent"), extents, extent, chooseExtent) : null,
    extent === "since" ? choice(t("whose"), scopes, scope, (scope) => draft.chooseAnew({ scope })) : null,
  );
}

/** @param {RewindDialog} dialog */
export function forkChoice({ t, draft }) {
  const { action = "restore", canFork, mustFork } = draft.subject;
  if (action !== "restore" || !canFork || mustFork || draft.choices.extent !== "since") return null;
  return checkbox("fork", draft.choices.fork, (fork) => draft.choose({ fork }), t("alsoFork"));
}

/**
 * @param {RewindDialog} dialog
 * @param {Preview} plan
 */
export function conflictsSection(dialog, plan) {
  const { t, draft } = dialog;
  const { conflicts } = plan;
  const { resolution } = draft.choices;
  const inReserve = plan.warning_codes.filter(({ code }) => NEED_FORCE.includes(code ?? ""));
  if (conflicts.length + inReserve.length === 0 && resolution !== "force") return null;

  /** @type {Record<string, string>} */
  const resolutions = { skip_conflicts: t("skip_conflicts") };
  if (conflicts.some(({ reason }) => reason === "overlap") || resolution === "partial") {
    resolutions.partial = t("partial");
  }
  if (conflicts.every(({ can_force }) => can_force) || resolution === "force") resolutions.force = t("force");
  const named = inReserve.flatMap(({ params }) => params?.paths ?? []);
  const disputed = new Set([...conflicts.map(({ path }) => path), ...named]);
  /** @param {string} chosen */
  const onChoose = (chosen) => draft.choose({ resolution: chosen }, ({ path }) => disputed.has(path));
  return h(
    "section",
    {},
    h("h3", {}, conflicts.length > 0 ? `${t("conflicts")} (${conflicts.length})` : t("conflicts")),
    list(dialog, "conflicts", conflicts, (conflict) => conflictRow(dialog, conflict)),
    choice(t("conflicts"), resolutions, resolution ?? "", onChoose),
  );
}

/**
 * An offer that was taken is no longer in the plan, so its box is drawn from the choices.
 * @param {RewindDialog} dialog
 * @param {Preview} plan
 */
export function offerChoices(dialog, plan) {
  const { t, draft } = dialog;
  const { also } = draft.choices;
  const kinds = [...new Set([...also, ...plan.offers.map(({ kind }) => kind)])].sort();
  return kinds.map((kind) => {
    const offer = plan.offers.find((one) => one.kind === kind);
    const paths = offer?.paths ?? [];
    const offered = new Set(paths);
    const others = also.filter((other) => other !== kind);
    /** @param {Change} change */
    const isOffered = ({ path }) => offered.has(path) || (kind === "git" && GIT_FOLDER.test(path));
    /** @param {boolean} isTicked */
    const onChange = (isTicked) => draft.choose({ also: isTicked ? [...others, kind] : others }, isOffered);
    return h(
      "section.offer",
      {},
      checkbox(`also ${kind}`, also.includes(kind), onChange, t(`also-${kind}`)),
      offer ? h("p.why", {}, visible(t.message(offer.description, offer.description_code))) : null,
      paths.join() === ".git" ? null : list(dialog, `offer-${kind}`, paths, (path) => pathRow(path, "")),
    );
  });
}
