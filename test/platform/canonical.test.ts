// Release 0.1.0 gave these values, and has stored others like them. None may be changed to fit the code.
import { expect, it } from "vitest";
import { canonicalJson, digestOf } from "../../shared/platform/canonical.ts";

it.each([
  [
    "upper case before lower",
    { b: 1, B: 2, a: 3, _: 4, A: 5 },
    '{"A":5,"B":2,"_":4,"a":3,"b":1}',
    "0a0662fc4283c9c65d1b612d",
  ],
  [
    "whole numbers first, by value",
    { b: 1, "10": 2, "9": 3, "01": 4, "-1": 5, "1a": 6 },
    '{"9":3,"10":2,"-1":5,"01":4,"1a":6,"b":1}',
    "a1aec0e463943ff723c8d22a",
  ],
  [
    "UTF-16 order outside ASCII",
    { "～": 1, "😀": 2, é: "ü", z: 4, É: 5 },
    '{"z":4,"É":5,"é":"ü","😀":2,"～":1}',
    "54b1d1d3000a48d93dd7cb87",
  ],
  [
    "undefined and null",
    { b: undefined, a: [undefined, null], c: null },
    '{"a":[null,null],"c":null}',
    "38fbf6f655324ff989f430f5",
  ],
  [
    "nesting, with lists in their own order",
    { z: [{ b: 1, a: { d: [], c: {} } }, 2, 1], a: "x" },
    '{"a":"x","z":[{"a":{"c":{},"d":[]},"b":1},2,1]}',
    "f54ce7b90790e817be5272fa",
  ],
  ["a date", { at: new Date(0) }, '{"at":"1970-01-01T00:00:00.000Z"}', "b60a44930f9a58d9172f6480"],
  [
    "an own __proto__",
    JSON.parse('{"b":1,"__proto__":{"y":1,"x":2}}'),
    '{"__proto__":{"x":2,"y":1},"b":1}',
    "8e952f27290c5ff78b654167",
  ],
  ["a bare string", "text", '"text"', "1802d19b477b6500d0da31cd"],
  ["no value", undefined, undefined, "055539df4a0b804c58caf46c"],
])("keeps the bytes and the digest of %s", (_name, value, json, digest) => {
  expect(canonicalJson(value)).toBe(json);
  expect(digestOf(value)).toBe(digest);
});

it("keeps the bytes of an indented file", () => {
  expect(canonicalJson({ b: [1], a: {} }, 2)).toBe('{\n  "a": {},\n  "b": [\n    1\n  ]\n}');
});
