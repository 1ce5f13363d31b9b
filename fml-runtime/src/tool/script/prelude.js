// Sets up a script's globals. Everything crosses between Rust and JavaScript as JSON text.
(host, input, source) => {
  const { parse, stringify, rawJSON } = JSON;

  // An integer that a Number would round, such as a 64-bit id, is a BigInt.
  const keepExact = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? BigInt(source)
      : value;
  const read = (json) => parse(json, /\d{16}/.test(json) ? keepExact : undefined);
  BigInt.prototype.toJSON = function () {
    return rawJSON(this.toString());
  };

  // JSON.stringify alone would turn each of these into null or {}.
  const loseNothing = (_, value) => {
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new RangeError(`JSON cannot hold ${value}`);
    }
    if (value instanceof Promise) throw new TypeError("JSON cannot hold a promise: await it");
    if (value instanceof Set) return [...value];
    if (value instanceof Map) return Object.fromEntries(value);
    return value;
  };
  const write = (value) => stringify(value, loseNothing) ?? "null";

  for (const name of ["runFunction", "now", "dateFormat", "dateAdd"]) {
    globalThis[name] = (...values) => read(host(name, write(values)));
  }
  globalThis.args = read(input);
  const ignore = () => {};
  globalThis.console = { log: ignore, info: ignore, warn: ignore, error: ignore, debug: ignore };

  // As a statement, `{ total: 1 }` is a block whose value is 1.
  const isObject = () => {
    try {
      return /^\s*\{/.test(source) && Boolean(new Function(`(${source}\n)`));
    } catch {
      return false;
    }
  };
  return [isObject() ? `(${source}\n)` : source, write];
}
