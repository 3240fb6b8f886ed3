import { readdirSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";

function noticeOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), "utf8").trim();
  const { name, version, license = "see below" } = JSON.parse(read("package.json"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  return [`==== ${name} ${version} (${license.type ?? license})`, ...files.map(read)].join("\n\n");
}

/** Writes into `output` the licence of each package that one of the bundled `files` belongs to. */
export async function writeNotices(output: string, files: readonly string[]): Promise<void> {
  const folders = new Set(files.flatMap((file) => /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0] ?? []));
  const notices = new Set([...folders].map(noticeOf).sort());
  await writeFile(join(output, "THIRD-PARTY-NOTICES.txt"), `${[...notices].join("\n\n")}\n`);
}
