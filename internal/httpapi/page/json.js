// JSON as it was written. JSON.parse would round 64-bit numbers, and move members whose names are digits.

export class Numeral {
  constructor(digits) {
    this.digits = digits;
  }
}

/** Parses valid JSON. An object becomes a Map, and a number a Numeral. */
export function parse(text) {
  const tokens = /[\s,:]*("[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}]+)/y;
  const next = () => tokens.exec(text)[1];
  const value = (token) => {
    if (token === "[") {
      const items = [];
      while ((token = next()) !== "]") items.push(value(token));
      return items;
    }
    if (token === "{") {
      const members = new Map();
      while ((token = next()) !== "}") members.set(JSON.parse(token), value(next()));
      return members;
    }
    return /^[-\d]/.test(token) ? new Numeral(token) : JSON.parse(token);
  };
  return value(next());
}

export function stringify(value) {
  if (value instanceof Numeral) return value.digits;
  if (value instanceof Map) return `{${[...value].map(([name, member]) => `${JSON.stringify(name)}:${stringify(member)}`)}}`;
  if (Array.isArray(value)) return `[${value.map(stringify)}]`;
  return JSON.stringify(value);
}

/** Returns a value as a person reads it. */
export const textOf = (value) => (typeof value === "string" ? value : stringify(value));

export const isNested = (value) => value instanceof Map || Array.isArray(value);
