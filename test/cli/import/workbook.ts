import { strToU8, zipSync } from "fflate";

/** A number is stored as one, as a spreadsheet does with whatever looks like it. */
type Cell = string | number;

const RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

function cellXml(cell: Cell, at: string) {
  if (typeof cell === "number") return `<c r="${at}"><v>${cell}</v></c>`;
  return cell ? `<c r="${at}" t="inlineStr"><is><t>${cell}</t></is></c>` : `<c r="${at}"/>`;
}

const rowXml = (cells: Cell[], index: number) =>
  `<row r="${index + 1}">${cells.map((cell, at) => cellXml(cell, String.fromCharCode(65 + at) + (index + 1))).join("")}</row>`;

/** The least that makes an .xlsx file. A sheet is its rows, or their XML. */
export function workbook(sheets: Record<string, Cell[][] | string>) {
  const each = (xml: (name: string, id: number) => string) => Object.keys(sheets).map(xml).join("");
  const parts = {
    "xl/workbook.xml": `<workbook xmlns:r="${RELATIONS}"><sheets>${each((name, id) => `<sheet name="${name}" sheetId="${id + 1}" r:id="s${id}"/>`)}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${each((_, id) => `<Relationship Id="s${id}" Type="${RELATIONS}/worksheet" Target="worksheets/sheet${id + 1}.xml"/>`)}</Relationships>`,
  };
  for (const [id, rows] of Object.values(sheets).entries()) {
    const xml = typeof rows === "string" ? rows : rows.map(rowXml).join("");
    parts[`xl/worksheets/sheet${id + 1}.xml`] = `<worksheet><sheetData>${xml}</sheetData></worksheet>`;
  }
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)]))));
}
