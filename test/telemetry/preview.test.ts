import { describe, expect, it } from "vitest";
import { issue } from "../../shared/provisioning/x509.ts";
import { renderMonitor } from "../../shared/telemetry/build/monitor.ts";
import { KUBECONFIG_DAYS_LEFT } from "../../shared/telemetry/constants.ts";
import { writeKubeconfig } from "../../shared/telemetry/kube/kubeconfig.ts";
import { previewOf } from "../../shared/telemetry/preview.ts";
import { reconcile } from "../../shared/telemetry/reconcile/run.ts";
import { monitorKey, monitors } from "../../shared/telemetry/records.ts";
import { createApiSite } from "../api/site.ts";
import { rackwright } from "../cli/run.ts";

const monitor = (publisher: object = {}) => ({
  cluster: "one",
  dcgm: {},
  publisher: { region: "us-east-1", ...publisher },
});
const render = (publisher: object) => renderMonitor({ name: "gpus", ...monitor(publisher) });

async function withCluster() {
  const site = createApiSite();
  const pair = issue({ name: "me", from: site.clock.now(), to: site.clock.now() + 5 * 86_400_000 });
  const kubeconfig = writeKubeconfig({ server: "https://127.0.0.1:1", ...pair });
  await site.call("PUT", "/v1/admin/clusters/one", { kubeconfig });
  return site;
}

describe("a monitor's preview", () => {
  it.each([
    [{}, 98, 34],
    [{ perTray: [] }, 26, 13],
    [{ perDevice: true }, 386, 121],
    [{ perTray: "all" }, 468, 145],
  ])("prices the metrics that %o declares", (publisher, metricsPerRack, monthlyUsdPerRack) => {
    const { spec, objects } = render(publisher);
    expect(previewOf(spec).cost).toEqual({ metricsPerRack, monthlyUsdPerRack });

    const file = (name: string) => objects.find(({ data }) => data?.[name]).data[name];
    const fields = file("dcp-metrics-included.csv").match(/^\w+(?=, (gauge|counter))/gm);
    const { emf_processor } = JSON.parse(file("cwagentconfig.json")).logs.metrics_collected.prometheus;
    const inRack = { Rack: 1, Slot: 18, gpu: 72 };
    const counts = emf_processor.metric_declaration.flatMap(({ dimensions, metric_selectors }) => {
      const selected = fields.filter((field) => metric_selectors.some((pattern) => new RegExp(pattern).test(field)));
      return dimensions.map((names) => selected.length * inRack[names.at(-1)]);
    });
    expect(counts.reduce((sum, count) => sum + count)).toBe(metricsPerRack);
  });

  it("comes with a dry run, with the policy and the warnings", async () => {
    const { call } = await withCluster();
    const { body } = await call("PUT", "/v1/admin/monitors/gpus?dryRun=true", monitor({ perTray: ["DCGM_FI_DEV_X"] }));
    expect(body).toMatchObject({
      cost: { metricsPerRack: 26 },
      policy: { Statement: [{ Resource: "arn:aws:logs:us-east-1:*:log-group:/rackwright/telemetry/one:*" }] },
      warnings: [expect.stringContaining("DCGM_FI_DEV_X is not collected")],
    });
  });

  it("has a policy that the CLI prints with no API", async () => {
    const { Statement } = JSON.parse((await rackwright("monitors policy examples/monitors.yaml")).stdout);
    expect(Statement.map(({ Action }) => Action.at(-1))).toEqual([
      "logs:PutLogEvents",
      "cloudwatch:PutMetricData",
      "logs:PutLogEvents",
    ]);
    expect(Statement[1].Condition.StringEquals["cloudwatch:namespace"]).toBe("Training");
  });
});

it("keeps every metric of a monitor that an earlier release stored", async () => {
  const { call, ports } = await withCluster();
  await call("PUT", "/v1/admin/monitors/gpus", monitor());
  const item = await ports.store.get(monitorKey("gpus"));
  const older = { ...item, schemaVersion: 1, value: { ...item.value, spec: { name: "gpus", ...monitor() } } };
  expect(renderMonitor(monitors.decode(older).value.spec).objects).toEqual(render({ perTray: "all" }).objects);
});

it("counts the days left on the registered kubeconfigs", async () => {
  const { ports, clock } = await withCluster();
  const connect = ({ server }) => ({ server, send: () => Promise.reject(new Error("No route")), close() {} });
  await clock.run(reconcile({ ...ports, deployment: "test", connect }));
  expect(ports.log.metrics).toContainEqual({ name: KUBECONFIG_DAYS_LEFT, value: expect.closeTo(5) });
});
