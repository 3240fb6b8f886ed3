import type { FunctionOptions } from "aws-cdk-lib/aws-lambda";
import type { Variables } from "../functions/environment.ts";

/** A function, as what it uses sees it. */
export interface Grantee {
  /** A resource with a wildcard needs `whyWildcard`, which is the reason given to cdk-nag. */
  allow(actions: string[], resources: string[], whyWildcard?: string): void;
  setVariable(name: keyof Variables, value: string): void;
}

/** Something that a function may use. Granting it gives both the permission and the address. */
export interface Usable {
  grantTo(user: Grantee): void;
  /** Where its users must run. */
  readonly network?: Pick<FunctionOptions, "vpc" | "vpcSubnets" | "securityGroups">;
}
