import { ArnFormat, Stack } from "aws-cdk-lib";
import type { Storage } from "./storage.ts";
import type { Usable } from "./usable.ts";

const ACTIONS = {
  read: ["secretsmanager:GetSecretValue"],
  write: ["secretsmanager:CreateSecret", "secretsmanager:PutSecretValue"],
  delete: ["secretsmanager:DeleteSecret"],
};

/** The deployment's part of Secrets Manager. */
export class SecretStore {
  readonly prefix: string;
  private readonly stack: Stack;

  /** Secrets are retained with the table and named after it, so a later stack of the same name never meets them. */
  constructor({ table }: Storage) {
    this.prefix = `rackwright/${table.tableName}/`;
    this.stack = Stack.of(table);
  }

  /** The secrets whose names start with `folder/`. */
  under(folder: string, ...rights: (keyof typeof ACTIONS)[]): Usable {
    const secrets = this.stack.formatArn({
      service: "secretsmanager",
      resource: "secret",
      resourceName: `${this.prefix}${folder}/*`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
    return {
      grantTo: (user) => {
        const why = `Secrets are named at run time, all under this deployment's own ${folder}/.`;
        user.allow(
          rights.flatMap((right) => ACTIONS[right]),
          [secrets],
          why,
        );
        user.setVariable("SECRET_PREFIX", this.prefix);
      },
    };
  }
}
