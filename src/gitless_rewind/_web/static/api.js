// Calling the server, and reading and writing queries.
//
// A file's name need not be UTF-8. Each byte that is not arrives as a lone surrogate (U+DC80 to U+DCFF),
// and must go back as the same byte. URLSearchParams would replace it.
const SURROGATE_BASE = 0xdc00;
// The escaped bytes of one character of two, three or four bytes, or else any one byte.
const ESCAPED_CHARACTER = /%[cd].%[89ab].|%e.(%[89ab].){2}|%f.(%[89ab].){3}|%[\da-f]{2}/gi;

/** The server answered with an error. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {Partial<Refusal>} refusal
   */
  constructor(status, { message = `HTTP ${status}`, hint = "", code, params }) {
    super(`${message} ${hint}`.trim());
    this.hint = hint;
    this.code = code;
    this.params = params;
  }
}

/** @param {string} character */
function encodeCharacter(character) {
  const byte = character.charCodeAt(0) - SURROGATE_BASE;
  if (byte >= 0x80 && byte <= 0xff) return `%${byte.toString(16)}`;
  return encodeURIComponent(character);
}

/** @param {string} escaped */
function decodeCharacter(escaped) {
  try {
    return decodeURIComponent(escaped);
  } catch {
    return escaped.replace(/%(..)/g, (_, hex) => String.fromCharCode(SURROGATE_BASE + parseInt(hex, 16)));
  }
}

/**
 * A list repeats its name. Empty values are left out.
 * @param {QueryFields} fields
 */
export function encodeQuery(fields) {
  const pairs = [];
  for (const [name, given] of Object.entries(fields)) {
    const values = Array.isArray(given) ? given : [given];
    for (const value of values) {
      if (value == null || value === "") continue;
      const encoded = Array.from(String(value), encodeCharacter).join("");
      pairs.push(`${name}=${encoded}`);
    }
  }
  return pairs.join("&");
}

/**
 * @param {string} query
 * @returns {Record<string, string>}
 */
export function decodeQuery(query) {
  const pairs = [];
  for (const pair of query.split("&").filter(Boolean)) {
    pairs.push(pair.split("=").map((part) => part.replace(ESCAPED_CHARACTER, decodeCharacter)));
  }
  return Object.fromEntries(pairs);
}

/**
 * @param {string} base
 * @param {QueryFields} fixedFields added to every call
 * @returns {Api}
 */
export function createApi(base, fixedFields = {}) {
  /**
   * @param {string} route
   * @param {QueryFields} [fields]
   * @param {RequestInit} [options]
   */
  async function call(route, fields, options) {
    const query = encodeQuery({ ...fixedFields, ...fields });
    const response = await fetch(`${base}/${route}?${query}`, options);
    const answer = await response.json().catch(() => ({}));
    if (!response.ok) throw new ApiError(response.status, answer.error ?? {});
    return answer;
  }

  const headers = { "content-type": "application/json" };
  return {
    get: (route, fields) => call(route, fields),
    post: (route, body) => call(route, {}, { method: "POST", headers, body: JSON.stringify(body) }),
  };
}
