// Text for the user alone. dsh keeps a command's result in the chat, and never sends it to the model.

export class ChatRows {
  #ctx;
  /** @type {WeakMap<AbortSignal, string>} The signal tells these calls of /rewind from the user's. */
  #texts = new WeakMap();

  /** @param {DshWebContext} ctx */
  constructor(ctx) {
    this.#ctx = ctx;
  }

  /**
   * Adds a row to a session's chat, by running a /rewind whose result is this text.
   * @param {string} session
   * @param {string} text
   */
  async show(session, text) {
    const { agent, error } = await this.#ctx.sessionController.resolveAgent(session);
    if (!agent) throw error;
    const { signal } = new AbortController();
    this.#texts.set(signal, text);
    await this.#ctx.get("commands")?.execute(agent, "/rewind", [], signal);
  }

  /**
   * The text, if `show` made this call.
   * @param {DshCommandCall} call
   */
  textFor({ signal }) {
    return this.#texts.get(signal);
  }
}
