import { MutationCache, QueryClient } from "@tanstack/react-query";
import { ApiClient } from "../../client/api-client.ts";
import { TOKEN_FRAGMENT, TOKEN_HEADER } from "../../client/console-protocol.ts";

const TOKEN_KEY = "token";

/** Moves the token out of the address bar, into storage that only this host and port can read. */
export function adoptToken(): boolean {
  if (!location.hash.startsWith(TOKEN_FRAGMENT)) return false;
  localStorage.setItem(TOKEN_KEY, location.hash.slice(TOKEN_FRAGMENT.length));
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

export const api = new ApiClient({
  url: location.origin,
  retries: 1,
  fetch(url, init) {
    const headers = new Headers(init.headers);
    headers.set(TOKEN_HEADER, localStorage.getItem(TOKEN_KEY) ?? "");
    return fetch(url, { ...init, headers });
  },
});

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    // The API client does the retrying. Offline, a change must fail, and not wait to be sent at some later time.
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({ onSettled: () => void queryClient.invalidateQueries() }),
});
