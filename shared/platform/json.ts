import { messageOf } from "./errors.ts";
import { InputError, isTooDeep, lineAt, TOO_DEEP } from "./input.ts";

function mistakeIn(text: string, message: string): InputError {
  // Only messages of this form do not quote the text.
  const [, cause, position] =
    /^(.{1,60}?)(?: in JSON)? at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(message) ?? [];
  if (message === "Unexpected end of JSON input" || Number(position) >= text.trimEnd().length) {
    return new InputError(`is not valid JSON: it ${text.trim() ? "ends too soon" : "is empty"}`);
  }
  const advice = "JSON has double quotes around text, no comments, and no comma before a closing bracket";
  if (!cause) return new InputError(`is not valid JSON. ${advice}`);
  const at = `at character ${Number(position) + 1}`;
  return new InputError(`is not valid JSON (${cause}, ${at}). ${advice}`, lineAt(text, Number(position)));
}

/** Reads JSON that a person or another program gave us. Throws an `InputError`. */
export function readJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw mistakeIn(text, messageOf(error));
  }
  if (isTooDeep(value)) throw new InputError(TOO_DEEP);
  return value;
}
