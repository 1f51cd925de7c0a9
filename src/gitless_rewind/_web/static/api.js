// A name that is not UTF-8 arrives with lone surrogates in it, and must go back as the same bytes.
const encode = (text) =>
  Array.from(String(text), (character) => {
    const code = character.codePointAt(0);
    return code >= 0xdc80 && code <= 0xdcff ? `%${(code - 0xdc00).toString(16)}` : encodeURIComponent(character);
  }).join("");

export const encodeQuery = (fields) =>
  Object.entries(fields)
    .flatMap(([name, value]) => [value].flat().filter((one) => one != null && one !== "").map((one) => `${name}=${encode(one)}`))
    .join("&");

const decode = (text) =>
  text.replace(/%[cd].%[89ab].|%e.(%[89ab].){2}|%f.(%[89ab].){3}|%[\da-f]{2}/gi, (bytes) => {
    try {
      return decodeURIComponent(bytes);
    } catch {
      return bytes.replace(/%(..)/g, (_, hex) => String.fromCharCode(0xdc00 + parseInt(hex, 16)));
    }
  });

export const decodeQuery = (text) => Object.fromEntries(text.split("&").filter(Boolean).map((pair) => pair.split("=").map(decode)));

export function createApi(base, fixed = {}) {
  async function call(route, fields, options) {
    const response = await fetch(`${base}/${route}?${encodeQuery({ ...fixed, ...fields })}`, options);
    const answer = await response.json().catch(() => ({}));
    if (response.ok) return answer;
    const { message = `HTTP ${response.status}`, hint = "" } = answer.error ?? {};
    throw Object.assign(new Error(`${message} ${hint}`.trim()), { status: response.status });
  }
  const headers = { "content-type": "application/json" };
  return {
    get: (route, fields) => call(route, fields),
    post: (route, body) => call(route, {}, { method: "POST", headers, body: JSON.stringify(body) }),
  };
}
