/** `Promise.all` that lets all the work end before it throws: one rack's trouble must not cut another's shutdown short. */
export async function allSettledOrThrow<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
