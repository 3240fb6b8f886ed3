import { readdirSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";

const PACKAGE_FOLDER = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/** Writes into `output` the licence of each package that one of the bundled `files` belongs to. */
export async function writeNotices(output: string, files: readonly string[]): Promise<void> {
  // Most of the AWS SDK's packages have the same text.
  const headingsByText = new Map<string, string>();
  for (const folder of new Set(files.flatMap((file) => PACKAGE_FOLDER.exec(file)?.[0] ?? []).sort())) {
    const read = (file: string): string => readFileSync(join(folder, file), "utf8").trim();
    const { name, version, license = "see below" } = JSON.parse(read("package.json"));
    const licences = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
    const text = licences.map(read).join("\n\n") || "No licence file is shipped. Each name is followed by its licence.";
    headingsByText.set(text, `${headingsByText.get(text) ?? ""}==== ${name} ${version} (${license.type ?? license})\n`);
  }
  const notices = [...headingsByText].map(([text, headings]) => `${headings}\n${text}\n`);
  await writeFile(join(output, "THIRD-PARTY-NOTICES.txt"), notices.join("\n"));
}
