// Which names of time zones mean what their writer thinks.

/** The runtime takes many abbreviations, each for one of the places that use it. These few it reads as everyone does. */
const UNMISTAKABLE = ["GMT", "UCT", "CET", "EET", "MET", "WET", "HST", "JST"];

const MEANINGS: [RegExp, string[]][] = [
  [/^A[SD]T$/, ["America/Halifax", "America/Puerto_Rico", "Asia/Riyadh"]],
  [/^AE[SD]?T$/, ["Australia/Sydney", "Australia/Brisbane"]],
  [/^BST$/, ["Europe/London", "Asia/Dhaka"]],
  [/^CEST$/, ["Europe/Berlin", "Europe/Paris"]],
  [/^C[SD]?T$/, ["America/Chicago", "Asia/Shanghai", "Asia/Taipei", "America/Havana"]],
  [/^E[SD]?T$/, ["America/New_York", "America/Panama"]],
  [/^IST$/, ["Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"]],
  [/^M[SD]?T$/, ["America/Denver", "America/Phoenix"]],
  [/^P[SD]?T$/, ["America/Los_Angeles", "Asia/Manila"]],
  [/^S[SG]T$/, ["Asia/Singapore", "Pacific/Pago_Pago"]],
];

function resolve(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** Why a new schedule cannot have this zone. */
export function zoneProblem(timeZone: string): string | undefined {
  const word = timeZone.toUpperCase();
  const resolved = resolve(timeZone);
  if (!/^[A-Z]{1,3}T$/.test(word) || UNMISTAKABLE.includes(word)) {
    return resolved ? undefined : 'expected an IANA name, such as "Europe/Oslo"';
  }
  const names = MEANINGS.find(([pattern]) => pattern.test(word))?.[1] ?? [resolved ?? "Europe/Oslo"];
  return `${word} is an abbreviation, which can mean several zones. Give an IANA name, such as ${names.join(" or ")}`;
}

/** For a stored schedule, which runs whatever its zone. */
export function zoneWarnings(timeZone = "UTC"): string[] {
  const problem = zoneProblem(timeZone);
  if (problem) return [`It runs by ${resolve(timeZone)}. ${problem}.`];
  const [, sign, hours] = /^Etc\/GMT([+-])([1-9]\d?)$/i.exec(timeZone) ?? [];
  return hours ? [`${timeZone} is ${hours} h ${sign === "+" ? "behind" : "ahead of"} UTC: its sign is reversed.`] : [];
}
