// Apart from errors.ts, so that a function that never calls NICo does not load the gRPC client for it.

/** NICo cannot be asked anything, whichever component it is about. */
export const isLinkFault = ({ code }: { code: string }): boolean =>
  code === "nico_unreachable" || code === "certificate_refused";
