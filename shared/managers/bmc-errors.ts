// NICo's explorer keeps a BMC's last error as JSON. This says it in words.

const WORDS = new Map([
  ["Unreachable", "it does not answer"],
  ["ConnectionTimeout", "the connection timed out"],
  ["ConnectionRefused", "it refuses connections"],
  ["Unauthorized", "the user or password is wrong"],
  ["AvoidLockout", "NICo has stopped logging in"],
  ["MissingCredentials", "NICo has no login for it"],
  ["RedfishError", "it answers with an error"],
  ["Other", "an error occurred"],
]);

/** Replaces the JSON in `text`, which may have been cut short. Text without any comes back as it is. */
export function bmcErrorInWords(text: string): string {
  return text.replace(/\{\s*"Type":\s*"(\w+)".*?(?:\}(?!.*\})|$)/s, (json, type: string) => {
    const words = WORDS.get(type) ?? type.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
    const details = /"(?:details|cause)":\s*"((?:[^"\\]|\\.)+)/i.exec(json)?.[1]?.replace(/\\(.)/g, "$1");
    return details ? `${words}: ${details}` : words;
  });
}
