import { InvalidArgumentError } from "commander";
import { KW_EXPECTED, readKw } from "../../client/power-words.ts";
import { kilowattsSchema } from "../../shared/inventory/feeds/views.ts";
import { hintOn } from "../frame/errors.ts";

export function kilowatts(text: string): number {
  const { data } = kilowattsSchema.safeParse(readKw(text));
  if (data === undefined) throw new InvalidArgumentError(KW_EXPECTED);
  return data;
}

export const hintAtFeeds = hintOn(404, "List feeds with: rackwright feeds");
