// What the readers of text formats share. Free of server code, so that clients can import it.

/** Text that cannot be read. Its message never quotes the text, which may hold a password. */
export class InputError extends Error {
  override readonly name = "InputError";
  readonly line?: number;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }

  where(source: string): string {
    return this.line === undefined ? source : `${source} line ${this.line}`.trim();
  }

  describe(source: string): string {
    return [this.where(source), this.message].filter(Boolean).join(": ");
  }
}

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split("\n").length;

export const limitOf = (most: number, what: string): string => `the limit of ${most.toLocaleString("en")} ${what}`;

export const MOST_DEPTH = 64;
export const TOO_DEEP = `is nested deeper than ${limitOf(MOST_DEPTH, "levels")}`;

/** Checking, copying or storing a deeper value could overflow the stack. */
export function isTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === MOST_DEPTH || Object.values(value).some((inner) => isTooDeep(inner, depth + 1));
}
