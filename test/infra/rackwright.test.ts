import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { describe, expect, it } from "vitest";
import { readEnvironment } from "../../functions/environment.ts";
import { Rackwright } from "../../infra/index.ts";

const valid = { nicoAddress: "nico.example:1079", settings: { leakResponse: "alert" } } as const;
const newStack = () => new Stack(new App({ context: { "aws:cdk:disable-asset-staging": true } }), "Mine");

describe("the Rackwright construct in a user's own app", () => {
  it("serves two sites from one stack, each with its own names and settings", () => {
    const stack = newStack();
    new Rackwright(stack, "East", valid);
    new Rackwright(stack, "West", {
      ...valid,
      settings: { leakResponse: "shutdown", powerDelay: "30s", timeouts: { nicoCall: "5s" } },
    });
    const template = Template.fromStack(stack);

    const buses = Object.values(template.findResources("AWS::Events::EventBus"));
    expect(buses[0].Properties.Name).not.toEqual(buses[1].Properties.Name);
    const workers = Object.values(
      template.findResources("AWS::Lambda::Function", { Metadata: { "rackwright:bundle": "worker" } }),
    ).map(({ Properties }) => {
      const known = Object.entries(Properties.Environment.Variables).map(([name, value]) => [name, String(value)]);
      const { leakResponse, powerDelay, timeouts } = readEnvironment(Object.fromEntries(known)).settings;
      return { leakResponse, powerDelay, nicoCall: timeouts.nicoCall, timeout: Properties.Timeout };
    });
    expect(workers).toEqual([
      { leakResponse: "alert", powerDelay: 2000, nicoCall: 20_000, timeout: 70 },
      { leakResponse: "shutdown", powerDelay: 30_000, nicoCall: 5000, timeout: 70 },
    ]);
  });

  it("invokes every function in a VPC on a schedule, so that Lambda never makes one inactive", () => {
    const stack = newStack();
    new Rackwright(stack, "Site", { ...valid, vpc: new Vpc(stack, "Vpc") });
    const template = Template.fromStack(stack);

    const targets = Object.values(template.findResources("AWS::Events::Rule"))
      .filter(({ Properties }) => Properties.ScheduleExpression)
      .flatMap(({ Properties }) => Properties.Targets);
    const inputs = Object.entries(template.findResources("AWS::Lambda::Function"))
      .filter(([, { Properties }]) => Properties.VpcConfig)
      .map(([id, { Metadata }]) => {
        const target = targets.find(({ Arn }) => Arn["Fn::GetAtt"][0] === id);
        return [Metadata["rackwright:bundle"], target ? (target.Input ?? "tick") : "never"];
      });
    expect(inputs.filter(([, input]) => input === "never")).toEqual([]);
    expect(inputs).toContainEqual(["emergency-worker", '{"Records":[]}']);
  });

  it.each([
    [{ nicoAddress: "https://nico.example/forge" }, /nicoAddress: expected host:port/],
    [{ settings: {} }, /settings.leakResponse/],
    [{ settings: undefined }, /settings:/],
    [{ settings: { leakResponse: "alert", powerDelay: 2 } }, /settings.powerDelay: expected a duration/],
    [{ settings: { leakResponse: "alert", workerConcurrency: 1 } }, /settings.workerConcurrency/],
    [{ settings: { leakResponse: "alert", timeouts: { flush: "1h" } } }, /settings.timeouts.flush: unknown field/],
    [{ settings: { leakResponse: "alert", timeouts: {} }, deployTimeSettings: "{}" }, /would hide timeouts/],
    [{ eventSenders: ["1234"] }, /eventSenders\[0\]: expected a 12-digit/],
    [{ subnets: { subnets: [] } }, /vpc: is needed/],
  ])("refuses %j by name", (change, message) => {
    expect(() => new Rackwright(newStack(), "Site", { ...valid, ...change })).toThrow(message);
  });
});
