// Errors of the bundle's own.

/** An error that the page can translate. */
export class CodedError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * An error as the API gives it.
 * @param {unknown} error
 * @returns {{ error: Refusal }}
 */
export function refusal(error) {
  const code = error instanceof CodedError ? error.code : "other";
  return { error: { message: messageOf(error), hint: "", code, params: {} } };
}
