// What the console's server and its page agree on.

/** Carries the token. A cookie would not do: browsers send cookies to every port of a host. */
export const TOKEN_HEADER = "x-console-token";
/** The link's fragment starts with this. A fragment is in no request line and no referrer. */
export const TOKEN_FRAGMENT = "#token=";
/** The problem code for a missing or wrong token. */
export const BAD_TOKEN = "console_token";
