// Commands describe lines and never write escape codes. Each piece is cleaned here on its way out, so that no name,
// reason or message from the API can move the cursor, forge a line or reorder one.
const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Style = keyof typeof COLOURS;

export type Line = string | { style: Style; text: string } | readonly Line[];

export const styled = (style: Style, text: string): Line => ({ style, text });

const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

export function clean(text: string): string {
  return text.replace(/[\t\r\n]+/g, " ").replace(UNSAFE, "");
}

export function render(line: Line, colour = false): string {
  if (typeof line === "string") return clean(line);
  if (!("style" in line)) return line.map((piece) => render(piece, colour)).join("");
  return colour ? `\x1b[${COLOURS[line.style]}m${clean(line.text)}\x1b[0m` : clean(line.text);
}

/** Loses nothing, and is as safe on a terminal as `clean` text. */
export function toJson(value: unknown): string {
  // JSON.stringify has escaped every line break but those of its own layout.
  return JSON.stringify(value, null, 2).replace(UNSAFE, (character) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** For a command that the reader may paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
