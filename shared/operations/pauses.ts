// Free of server code, so that clients can import it.

/** Every pause since the last resume, oldest first. A resume ends them all. */
export function pausesInForce<Control extends { kind: string }>({
  controls,
}: {
  controls: readonly Control[];
}): Control[] {
  return controls
    .slice(controls.findLastIndex(({ kind }) => kind === "resume") + 1)
    .filter(({ kind }) => kind === "pause");
}
