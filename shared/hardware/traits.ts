/** All that sets one type of component apart, outside its manager. */
export interface Traits {
  /** For messages. */
  plural: string;
  /** Other words for the type in a manifest, in lower case and without separators. */
  spellings: readonly string[];

  /** Lower comes on first and goes off last. */
  powerOrder: number;
  /** It feeds the rack, so with all of them off no other BMC answers. It has no system to shut down. */
  suppliesPower: boolean;
  /** What one counts for against a feed, unless its rack's manifest says otherwise. Absent is nothing. */
  ratedKw?: number;
  /** It draws inrush, so its power commands go one at a time in a power domain. */
  isPaced: boolean;
  /**
   * NICo hands it to tenants, who then depend on every other type of the rack as well. It takes marks and holds in NICo,
   * and a leak above it shuts it down.
   */
  carriesTenants: boolean;
  /** It has leak detectors of its own. */
  canLeak: boolean;
  /** How many may fail before the later stages are skipped. Undefined is any number. */
  failuresTolerated: number | undefined;

  /**
   * The setting that a site needs before NICo makes a record of it, which commands then need. Undefined for a type that
   * waits at NICo's ingestion gate instead, and is commanded by its BMC's address.
   */
  creationSetting: string | undefined;
  /**
   * The part that a request's plain version stands for. Its update is sent once, with that version. Undefined for a type
   * that NICo's update manager brings to the site's versions, in a window and as its slots allow.
   */
  namedPart: string | undefined;
  /** It reports its parts and never the named one, so what an update left is remembered. */
  hidesNamedPart: boolean;
  /** All of a rack must run the same firmware. */
  needsAlikeFirmware: boolean;

  /** It has a second login, for NVOS. */
  hasNvos: boolean;
  /** What NICo's expected records take. */
  longestBmcPassword: number;
  serials: "any" | "plain" | "unique";
}
