// What the user chose for a session: its access, its model and its agent preset. dsh logs each as an event.
// A fork is cut before the choices that were made for its message, so they have to be made again.
const SANDBOXES = ["read-only", "workspace-write", "danger-full-access"];

/**
 * @typedef {object} Access
 * @property {string} [preset]
 * @property {string} [sandbox]
 * @property {string} [approval]
 * @property {boolean} isPlanning
 */

/**
 * Gives a fork the least access that any of these histories ends with.
 * @param {DshSession} fork
 * @param {DshEvent[]} inherited the fork's own events
 * @param {DshEvent[][]} histories
 */
export function limitAccess(fork, inherited, histories) {
  const choices = histories.map(accessAfter);
  const [{ preset, sandbox, approval }] = choices.toSorted((one, other) => rank(one) - rank(other));
  const isPlanning = choices.some((choice) => choice.isPlanning);
  const has = accessAfter(inherited);
  if (preset && preset !== has.preset) fork.append("permission/preset", { preset });
  if (sandbox && sandbox !== has.sandbox) fork.append("sandbox/mode", { mode: sandbox });
  if (approval && approval !== has.approval) fork.append("approval/policy", { policy: approval });
  if (isPlanning !== has.isPlanning) fork.append("plan/mode", { active: isPlanning });
}

/**
 * The model that answered the message at `seq`.
 * @param {DshEvent[]} events
 * @param {number} seq
 * @returns {DshModel | undefined}
 */
export function modelAt(events, seq) {
  const chosen = events.filter((event) => event.type === "model/selection").findLast((one) => one.seq < seq);
  if (chosen) return chosen.data;
  // A session in which none was chosen keeps the model that was the default at its first request.
  const header = events.find((event) => event.type === "request/header")?.data.header;
  if (!header) return undefined;
  const { provider, model, reasoningEffort } = header.config;
  const hasOwnEffort = reasoningEffort && !header.adapterDefaults?.reasoningEffort;
  return hasOwnEffort ? { provider, model, reasoningEffort } : { provider, model };
}

/**
 * @param {DshWebContext} ctx
 * @param {DshAgent} agent
 * @param {DshModel} model
 */
export async function selectModel({ sessionController }, agent, model) {
  // The public call also makes it the default for every new session, which the user did not ask for.
  if (sessionController.agents?.selectForNextRequest) {
    sessionController.agents.selectForNextRequest(agent, model);
  } else {
    await sessionController.selectModel({ sessionId: agent.session.header.id, ...model });
  }
}

/**
 * @param {DshHeader} header
 * @param {DshEvent[]} events
 */
export function agentPresetOf(header, events) {
  return (
    events.findLast((event) => event.type === "agent-preset/selected")?.data.agentPreset ?? header.agentPreset
  );
}

/** @param {DshEvent[]} events */
function accessAfter(events) {
  /** @type {Access} */
  const access = { isPlanning: false };
  for (const event of events) {
    if (event.type === "permission/preset") access.preset = event.data.preset;
    else if (event.type === "sandbox/mode") access.sandbox = event.data.mode;
    else if (event.type === "approval/policy") access.approval = event.data.policy;
    else if (event.type === "plan/mode") access.isPlanning = event.data.active;
  }
  return access;
}

/**
 * Lower is less. In the same sandbox, "auto" has each call reviewed,
 * and "never" refuses what "ask" asks about.
 * @param {Access} access
 */
function rank({ preset, sandbox, approval }) {
  if (!sandbox) return 4 * SANDBOXES.length;
  return 4 * SANDBOXES.indexOf(sandbox) + (preset === "auto" ? 0 : 2) + (approval === "never" ? 0 : 1);
}
