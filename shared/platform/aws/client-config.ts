/** The SDK sets no time limit of its own, so one dead connection would otherwise use up a whole invocation. */
export const clientConfig = {
  maxAttempts: 5,
  requestHandler: {
    connectionTimeout: 3000,
    requestTimeout: 10_000,
    throwOnRequestTimeout: true,
    // The default of 50 would hold back the reads of a large request.
    httpsAgent: { maxSockets: 256 },
  },
};
