// The build bundles these into this file, so that users need not install them.
import "reflect-metadata";

export * from "@peculiar/x509";
