// The two kinds of certificate that a cluster needs of us, on P-256. Node signs and parses X.509, but does not write it.
import { createHash, generateKeyPairSync, randomBytes, sign, X509Certificate } from "node:crypto";

/** PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface Subject {
  name: string;
  group?: string;
  from: number;
  to: number;
}

/** One DER value. None here reaches 64 KB. */
function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const hex = (digits: string): Buffer => Buffer.from(digits, "hex");
const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (digits: string): Buffer => der(0x06, hex(digits));
const attribute = (type: string, value: string): Buffer =>
  der(0x31, sequence(oid(type), der(0x0c, Buffer.from(value))));
const distinguished = (name: string, group?: string): Buffer =>
  sequence(...(group ? [attribute("55040a", group)] : []), attribute("550403", name));

const TRUE = der(0x01, hex("ff"));
const VERSION_3 = der(0xa0, der(0x02, hex("02")));
const ECDSA_SHA256 = sequence(oid("2a8648ce3d040302"));
const IS_AUTHORITY = sequence(oid("551d13"), TRUE, der(0x04, sequence(TRUE)));
const SIGNS_CERTIFICATES = sequence(oid("551d0f"), TRUE, der(0x04, der(0x03, hex("0284"))));
const IS_CLIENT = sequence(oid("551d25"), der(0x04, sequence(oid("2b06010505070302"))));

function time(ms: number): Buffer {
  const text = new Date(ms).toISOString().replace(/[-:T]|\.\d+/g, "");
  return text < "2050" ? der(0x17, Buffer.from(text.slice(2))) : der(0x18, Buffer.from(text));
}

/** A client's certificate from `authority`, or without one a new authority. An authority's subject is a name alone. */
export function issue({ name, group, from, to }: Subject, authority?: KeyPair): KeyPair {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = privateKey.export({ type: "sec1", format: "pem" }).toString();
  const spki = publicKey.export({ type: "spki", format: "der" });
  const keyId = sequence(
    oid("551d0e"),
    der(0x04, der(0x04, createHash("sha256").update(spki).digest().subarray(0, 20))),
  );
  const body = sequence(
    VERSION_3,
    der(0x02, hex("01"), randomBytes(15)),
    ECDSA_SHA256,
    distinguished(authority ? new X509Certificate(authority.cert).subject.replace("CN=", "") : name),
    sequence(time(from), time(to)),
    distinguished(name, group),
    spki,
    der(0xa3, authority ? sequence(IS_CLIENT) : sequence(IS_AUTHORITY, SIGNS_CERTIFICATES, keyId)),
  );
  const signature = der(0x03, hex("00"), sign("sha256", body, authority?.key ?? key));
  return { cert: new X509Certificate(sequence(body, ECDSA_SHA256, signature)).toString(), key };
}
