// From a file's name to its text.
import { createReadStream } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import { messageOf } from "../../shared/platform/errors.ts";
import { InputError, limitOf, lineAt } from "../../shared/platform/input.ts";
import { badInput } from "./errors.ts";
import { clean } from "./text.ts";

export const inputName = (path: string): string => (path === "-" ? "standard input" : clean(path));

/** `-` is standard input. Throws an `InputError`. */
export async function readInput(path: string, stdin: NodeJS.ReadableStream, mostMb: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === "-" ? stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > mostMb * 1024 * 1024) break;
      chunks.push(Buffer.from(chunk));
    }
  } catch (error) {
    throw new InputError(`cannot be read: ${messageOf(error)}`);
  }
  if (size > mostMb * 1024 * 1024) throw new InputError(`is larger than ${limitOf(mostMb, "MB")}`);
  return Buffer.concat(chunks);
}

/** A byte-order mark overrules `encoding`. Throws an `InputError`. */
export function decode(bytes: Uint8Array, encoding = "utf-8", advice = "Save it as UTF-8"): string {
  // How lines end must never count as a change.
  const text = legacyHookDecode(bytes, encoding).replace(/\r\n?/g, "\n");
  // A NUL shows a binary file, or UTF-16 without its mark.
  const undecoded = text.search(/[\ufffd\0]/);
  if (undecoded < 0) return text;
  throw new InputError(`is not ${encoding.toUpperCase()} text. ${advice}`, lineAt(text, undecoded));
}

/** Gives a file of up to 1 MB to `read`, and makes what cannot be read the user's mistake. */
export async function readTextFile<T>(
  path: string,
  stdin: NodeJS.ReadableStream,
  read: (text: string) => T,
): Promise<T> {
  try {
    return read(decode(await readInput(path, stdin, 1)));
  } catch (error) {
    throw error instanceof InputError ? badInput(clean(error.describe(inputName(path)))) : error;
  }
}
