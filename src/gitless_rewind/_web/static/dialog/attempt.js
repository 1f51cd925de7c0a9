// Sending a restore, and following it to its true end even if the answer is lost.
import { ApiError } from "../api.js";

const POLL_MS = 400;

/** The server stopped in between, and took its memory of the restore with it. */
export class UnknownOutcome extends Error {}

/**
 * @param {Api} api
 * @param {RestoreRequest} body
 * @param {{ server: string, signal: AbortSignal, onProgress(progress: Progress): void }} following
 * @returns {Promise<Plan>}
 */
export async function applyAndFollow(api, body, { server, signal, onProgress }) {
  const ticket = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const post = new Post(api, { ...body, ticket });
  for (;;) {
    await post.waitAMoment();
    if (post.done) return post.done;
    signal.throwIfAborted();
    const progress = await askForProgress(api, ticket, post);
    if (progress.state === "done") {
      await post.waitAMoment(); // a host has a little more to do before it answers
      return progress.result;
    }
    const isOver = post.hasEnded || progress.state === "failed";
    const failure = isOver ? failureIn(progress, post.refusal, server) : null;
    if (failure) throw failure;
    onProgress(progress);
  }
}

/** A POST, and what has become of it so far. */
class Post {
  hasEnded = false;
  /** @type {Plan | null} */
  done = null;
  /** @type {ApiError | null} The server's own answer. Any other failure says nothing of the restore. */
  refusal = null;
  #ended;

  /**
   * @param {Api} api
   * @param {object} body
   */
  constructor(api, body) {
    this.#ended = this.#send(api, body);
  }

  waitAMoment() {
    const pause = new Promise((resolve) => setTimeout(resolve, POLL_MS));
    return this.hasEnded ? pause : Promise.race([this.#ended, pause]);
  }

  /**
   * @param {Api} api
   * @param {object} body
   */
  async #send(api, body) {
    try {
      const answer = await api.post("rewind", body);
      if (answer.plan) this.done = answer; // one that was cut short is empty
    } catch (error) {
      if (error instanceof ApiError && error.code) this.refusal = error;
    }
    this.hasEnded = true;
  }
}

/**
 * @param {Api} api
 * @param {string} ticket
 * @param {Post} post
 * @returns {Promise<Progress>}
 */
async function askForProgress(api, ticket, post) {
  try {
    const progress = await api.get("rewind-progress", { ticket, lost: post.hasEnded });
    if (progress.state) return progress;
  } catch (error) {
    if (error instanceof ApiError && error.code === "not-signed-in") return { state: "signed-out" };
  }
  return { state: post.hasEnded ? "unreachable" : "waiting" };
}

/**
 * Null if the restore may yet succeed.
 * @param {Progress} progress
 * @param {ApiError | null} refusal
 * @param {string} server the one that made the preview
 */
function failureIn(progress, refusal, server) {
  if (progress.state === "running" || progress.state === "waiting") return null;
  if (progress.state === "signed-out") return refusal ?? new UnknownOutcome();
  if (progress.state !== "failed") return refusal;
  if (progress.error.code !== "never-arrived") return new ApiError(409, progress.error);
  if (progress.server !== server) return new UnknownOutcome();
  return refusal ?? new ApiError(409, progress.error);
}
