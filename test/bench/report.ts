/** One line of the table. Without a target it only explains the lines around it. */
export interface Figure {
  measure: string;
  value: number;
  target?: string;
  met?: boolean;
}

const rounded = (value: number): number => (Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));

export const figure = (measure: string, value: number): Figure => ({ measure, value: rounded(value) });

/** Judged before rounding. A value that is not a number meets nothing. */
const judged =
  (describe: (limit: number) => string, holds: (value: number, limit: number) => boolean) =>
  (limit: number, measure: string, value: number): Figure => ({
    ...figure(measure, value),
    target: describe(limit),
    met: holds(value, limit),
  });

export const under = judged(
  (limit) => `under ${limit}`,
  (value, limit) => value < limit,
);
export const atMost = judged(
  (limit) => `at most ${limit}`,
  (value, limit) => value <= limit,
);
export const atLeast = judged(
  (limit) => `at least ${limit}`,
  (value, limit) => value >= limit,
);
export const within = judged(
  (limit) => `within ±${limit}`,
  (value, limit) => Math.abs(value) <= limit,
);

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
export const mean = (values: readonly number[]): number => sum(values) / values.length;
export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** Markdown. */
export function toTable(figures: readonly Figure[]): string {
  const rows = [
    ["Measure", "Value", "Target", "Met"],
    ...figures.map(({ measure, value, target = "", met }) => [
      measure,
      value.toLocaleString("en-US", { maximumFractionDigits: 7 }),
      target,
      met === undefined ? "" : met ? "yes" : "NO",
    ]),
  ];
  const widths = [0, 1, 2, 3].map((column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (row: string[]): string =>
    `| ${row.map((cell, column) => cell[column === 1 ? "padStart" : "padEnd"](widths[column])).join(" | ")} |`;
  const rule = widths.map((width, column) => (column === 1 ? ":" : "-").padStart(width, "-"));
  return [rows[0], rule, ...rows.slice(1)].map(line).join("\n");
}
