import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { renderCloudInit } from "../../shared/provisioning/cloud-init.ts";
import { deploymentSchema, kubernetesSchema } from "../../shared/provisioning/spec.ts";
import { deployment, filesIn, kubernetes } from "./site.ts";

const boot = { hostname: "app-1", rack: "r001", slot: "11", secretEnv: {} };
const asCloudInitReads = (text: string) => parse(text, { version: "1.1" });

describe("cloud-init", () => {
  it("has the keys, mounts and log forwarding", () => {
    const key = 'ssh-ed25519 AAAAC3Nz me: "#1" {{ x }} é';
    const fields = {
      sshKeys: [key],
      mounts: [{ device: "/dev/nvme1n1", path: "/data" }],
      logs: { host: "logs.example", protocol: "udp" },
    };
    const text = renderCloudInit(deploymentSchema.parse(deployment(fields)), boot);
    expect(text).toMatch(/^#cloud-config\n/);
    expect(asCloudInitReads(text)).toMatchObject({
      hostname: "app-1",
      ssh_authorized_keys: [key],
      fs_setup: [{ device: "/dev/nvme1n1", filesystem: "ext4", partition: "any", overwrite: false }],
      mounts: [["/dev/nvme1n1", "/data", "ext4", "defaults,nofail", "0", "2"]],
      rsyslog: { remotes: { rackwright: "*.* @logs.example:514" } },
    });
  });

  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const hasTools = spawnSync("sh", ["-c", "command -v wipefs && command -v mkfs.ext4"], { env }).status === 0;
  const partitionTable = Buffer.alloc(512);
  partitionTable.write("000002008300030000080000000800", 446, "hex");
  partitionTable.write("55aa", 510, "hex");

  it.skipIf(!hasTools).each([
    ["nothing", undefined, true],
    ["the same file system", "mkfs.ext4", false],
    ["another file system", "mkfs.ext2", false],
    ["only a partition table", partitionTable, false],
  ])("formats a disk only if it is blank: one with %s", (_, content, isFormatted) => {
    const folder = mkdtempSync(join(tmpdir(), "rackwright-disk-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const image = join(folder, "disk");
    writeFileSync(image, Buffer.isBuffer(content) ? content : "");
    truncateSync(image, 4 << 20);
    if (typeof content === "string") execFileSync(content, ["-q", image], { env });
    const before = readFileSync(image);

    const spec = deploymentSchema.parse(deployment({ mounts: [{ device: "/dev/none", path: "/data" }] }));
    const [{ cmd }] = asCloudInitReads(renderCloudInit(spec, boot)).fs_setup;
    spawnSync("sh", ["-c", cmd.replaceAll("/dev/none", image)], { env });
    expect(!readFileSync(image).equals(before)).toBe(isFormatted);
  });

  it("gives a real shell any variable and argument unchanged", () => {
    const pieces = [
      "'",
      '"',
      "$(echo ran)",
      "`echo ran`",
      "$HOME",
      "\\",
      "\n",
      "; echo ran",
      " ",
      "*",
      "é",
      "\u2028",
      "#",
      "\nruncmd:",
    ];
    const text = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));
    const property = fc.property(text, text, text, (plain, secret, argument) => {
      const command = ["sh", "-c", 'printf "%s\\0" "$PLAIN" "$SECRET" "$1"', "sh", argument];
      const spec = deploymentSchema.parse(deployment({ env: { PLAIN: plain }, command }));
      const rendered = renderCloudInit(spec, { ...boot, secretEnv: { SECRET: secret } });
      const files = filesIn(rendered);
      const script = files["/etc/rackwright/start.sh"]?.replace(/^\. (\S+)$/gm, (_, path) => files[path] ?? "");
      expect(execFileSync("sh", ["-c", script ?? ""], { encoding: "utf8" })).toBe(`${plain}\0${secret}\0${argument}\0`);
      expect(asCloudInitReads(rendered).runcmd).toEqual([["sh", "/etc/rackwright/start.sh"]]);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("installs k3s as a server or an agent, with the token in a private file and not on a command line", () => {
    const spec = kubernetesSchema.parse(kubernetes());
    const render = (server?: string) =>
      renderCloudInit(spec, { ...boot, rack: "row 1/a", cluster: { token: "t0ken", server } });
    const [server, worker] = [filesIn(render()), filesIn(render("172.20.0.2"))];
    expect(server["/etc/rackwright/start.sh"]).toMatch(/INSTALL_K3S_VERSION='v1.33.4\+k3s1' sh \S+ server\n$/);
    expect(worker["/etc/rackwright/start.sh"]).toMatch(/ agent\n$/);
    expect(Object.keys(worker).filter((path) => worker[path]?.includes("t0ken"))).toEqual([
      "/etc/rancher/k3s/config.yaml",
    ]);
    expect(parse(worker["/etc/rancher/k3s/config.yaml"] ?? "")).toEqual({
      token: "t0ken",
      server: "https://172.20.0.2:6443",
      "node-name": "app-1",
      "node-label": ["rackwright.io/rack=row-1-a", "rackwright.io/slot=11"],
    });
    const modes = asCloudInitReads(render()).write_files.filter(({ path }) => /rancher|secrets/.test(path));
    expect(modes.map(({ permissions }) => permissions)).toEqual(["0600", "0600", "0600"]);
  });
});
