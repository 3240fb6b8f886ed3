import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { readDeclaration } from "../../cli/provisioning/read-file.ts";
import { parseInput } from "../../shared/platform/errors.ts";
import { declarationSchema } from "../../shared/provisioning/declaration.ts";
import { cluster, deployment, network, scheduler } from "./site.ts";

const example = readFileSync("examples/cluster.yaml", "utf8");
const read = (content: string | Buffer) => readDeclaration("-", Readable.from([Buffer.from(content)]));

describe("a declaration", () => {
  it.each([
    [{}, /resources: is empty/],
    [{ Gpus: scheduler(1) }, /resources.Gpus: expected up to 40 lower-case/],
    [{ gpus: { type: "Gateway" } }, /expected Scheduler, Network, Deployment or Kubernetes/],
    [{ gpus: scheduler(0) }, /gpus.count: expected a whole number from 1/],
    [{ a: scheduler(200), b: scheduler(57) }, /257 hosts, and the limit of a set is 256/],
    [cluster(1, { hosts: "constructor" }), /app.hosts: there is no Scheduler named constructor/],
    [cluster(1, { segment: "net/other" }), /app.segment: there is no segment net\/other/],
    [{ ...cluster(1), web: deployment() }, /web.hosts: the hosts of gpus already go to app/],
    [{ ...cluster(2), net: network("172.20.0.0/30") }, /room for 1 hosts, and needs it for 2/],
    [{ net: network("172.20.0.1/24") }, /prefix: expected an IPv4 network/],
    [{ net: network("nonsense") }, /prefix: expected an IPv4 network/],
    [{ a: network(), b: network("172.20.0.0/16") }, /b.segments.main.prefix: overlaps a\/main/],
    [cluster(1, { os: {} }), /os: needs either image or ipxe/],
    [cluster(1, { env: { "A;B": "1" } }), /expected a variable's name/],
    [cluster(1, { env: { A: "1" }, secretEnv: ["A"] }), /A is given twice/],
    [cluster(1, { sshKeys: ["ssh-rsa AAAA\nssh-rsa BBBB"] }), /expected one OpenSSH public key/],
    [cluster(1, { mounts: [{ device: "/dev/sda; x", path: "/a b" }] }), /device: expected a device.*path: expected/],
    [cluster(1, { logs: { host: "a\n*.* ^/bin/sh" } }), /logs.host: expected a host name/],
    [cluster(1, { version: "latest" }), /expected a k3s release/],
    [cluster(1, { env: Object.fromEntries([..."ABCDE"].map((name) => [name, "x".repeat(16_000)])) }), /64 KB/],
  ])("is refused by field and cause (%#)", (resources, message) => {
    expect(() => parseInput(declarationSchema, { name: "lab", resources })).toThrow(message);
  });
});

describe("a file", () => {
  it.each([
    ["Windows line ends and a mark", Buffer.from(`\ufeff${example.replaceAll("\n", "\r\n")}`)],
    ["UTF-16", Buffer.from(`\ufeff${example}`, "utf16le")],
    ["document markers", `---\n${example}---\n`],
  ])("reads the same with %s", async (_, content) => {
    expect(await read(content)).toEqual(await read(example));
  });

  it("reads the same as JSON", async () => {
    const declaration = await read(example);
    expect(await read(JSON.stringify(declaration, null, "\t"))).toEqual(declaration);
  });

  it.each(["1.10", "0012", "no", "null", "1e3"])("keeps the value %s as it was typed", async (value) => {
    const { resources } = await read(example.replace("WARN", value));
    expect(resources.cluster).toMatchObject({ env: { NCCL_DEBUG: value } });
  });

  it.each([
    [example.replace("count: 4", "count: four"), /line 7: resources.gpus.count: expected a whole number/],
    [example.replace("count: 4", "count: 4\n    count: 5"), /line 8: is not valid YAML \(duplicate key\)/],
    [example.replace("placement:", "placment:"), /line 13: resources.gpus.placment: unknown field/],
    [Buffer.from(example.replace("WARN", "é"), "latin1"), /line \d+: is not UTF-8/],
    [`${example}---\n${example}`, /must hold one document/],
    ["", /must hold one document/],
    ["#".repeat(1024 * 1024 + 1), /limit of 1 MB/],
  ])("is refused with the place of its mistake (%#)", async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });
});
