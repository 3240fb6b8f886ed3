// Which ports the CloudWatch agent listens on, worked out from its configuration, and how to open them to other pods.
import { dig, isMapping, type Mapping } from "./fields.ts";

export interface Port {
  name: string;
  port: number;
  protocol: "TCP" | "UDP";
}

export interface PortMistake {
  path: (string | number)[];
  message: string;
}

interface PortSources {
  config: Mapping;
  otelConfig?: Mapping;
  ports?: Port[];
}

interface Listener extends Port {
  /** Where, in the receiver's own section, another address may be given. */
  address: string[];
  /** With no address it binds 127.0.0.1. This is what comes before the port in one that other pods can reach. */
  opened?: string;
  /** False where the section's other settings leave it off. */
  isOn?(section: unknown): boolean;
}

const tcp = (name: string, port: number, ...address: string[]): Listener => ({ name, port, protocol: "TCP", address });
const udp = (name: string, port: number, ...address: string[]): Listener => ({ name, port, protocol: "UDP", address });

const METRICS = ["metrics", "metrics_collected"];
const LOGS = ["logs", "metrics_collected"];
const TRACES = ["traces", "traces_collected"];

const ANY_HOST = "0.0.0.0:";
const LOOPBACK = /(^|[/:])(127(\.\d+){3}|localhost|\[::1]):\d+$/i;
const local = (listener: Listener, scheme = ""): Listener => ({ ...listener, opened: scheme + ANY_HOST });

/** To name one endpoint is to turn the other off. */
function otlp(name: string, port: number, key: string, other: string): Listener {
  const isOn = (section: unknown): boolean => dig(section, key) !== undefined || dig(section, other) === undefined;
  return { ...local(tcp(name, port, key)), isOn };
}

/** An address chooses one protocol. */
function emf(listener: Listener): Listener {
  function isOn(section: unknown): boolean {
    const address = dig(section, "service_address");
    return address === undefined || String(address).includes("udp") === (listener.protocol === "UDP");
  }
  return { ...listener, isOn };
}

const OTLP = [
  otlp("otlp-grpc", 4317, "grpc_endpoint", "http_endpoint"),
  otlp("otlp-http", 4318, "http_endpoint", "grpc_endpoint"),
];
const SIGNALS = [tcp("appsignals-grpc", 4315), tcp("appsignals-http", 4316)];
const TRACED_SIGNALS = [...SIGNALS, tcp("xray-proxy", 2000)];

const RECEIVERS: [section: string[], listeners: Listener[]][] = [
  [[...METRICS, "statsd"], [udp("statsd", 8125, "service_address")]],
  [[...METRICS, "collectd"], [local(udp("collectd", 25826, "service_address"), "udp://")]],
  [[...METRICS, "jmx"], [tcp("jmx-http", 4314)]],
  [[...LOGS, "kubernetes", "jmx_container_insights"], [tcp("jmx-http", 4314)]],
  [[...METRICS, "otlp"], OTLP],
  [[...LOGS, "otlp"], OTLP],
  [[...TRACES, "otlp"], OTLP],
  [[...LOGS, "emf"], [tcp("emf-tcp", 25888, "service_address"), udp("emf-udp", 25888, "service_address")].map(emf)],
  [
    [...TRACES, "xray"],
    [local(udp("xray", 2000, "bind_address")), local(tcp("xray-proxy", 2000, "tcp_proxy", "bind_address"))],
  ],
  [[...LOGS, "application_signals"], SIGNALS],
  [[...LOGS, "app_signals"], SIGNALS],
  [[...TRACES, "application_signals"], TRACED_SIGNALS],
  [[...TRACES, "app_signals"], TRACED_SIGNALS],
];

/** The OpenTelemetry receivers that listen. The `endpoint` of most others is an address that they call. */
const OTEL_RECEIVERS: Record<string, [section: string[], listener: Listener][]> = {
  otlp: [
    [["protocols", "grpc"], tcp("otlp-grpc", 4317, "endpoint")],
    [["protocols", "http"], tcp("otlp-http", 4318, "endpoint")],
  ],
  jaeger: [
    [["protocols", "grpc"], tcp("jaeger-grpc", 14250, "endpoint")],
    [["protocols", "thrift_http"], tcp("jaeger-http", 14268, "endpoint")],
    [["protocols", "thrift_compact"], udp("jaeger-compact", 6831, "endpoint")],
    [["protocols", "thrift_binary"], udp("jaeger-binary", 6832, "endpoint")],
  ],
  zipkin: [[[], tcp("zipkin", 9411, "endpoint")]],
  statsd: [[[], udp("statsd", 8125, "endpoint")]],
  awsxray: [[[], udp("xray", 2000, "endpoint")]],
};

interface Enabled {
  path: PortMistake["path"];
  section: unknown;
  listener: Listener;
  /** The collector starts only the receivers that a pipeline names. */
  isUnused?: boolean;
}

function* enabledListeners({ config, otelConfig }: PortSources): Generator<Enabled> {
  for (const [path, listeners] of RECEIVERS) {
    const found = dig(config, ...path);
    if (found === undefined || found === false) continue;
    for (const [index, section] of [found].flat().entries()) {
      const place = ["config", ...path, ...(Array.isArray(found) ? [index] : [])];
      for (const listener of listeners) if (listener.isOn?.(section) ?? true) yield { path: place, section, listener };
    }
  }
  const receivers = dig(otelConfig, "receivers");
  const pipelines = dig(otelConfig, "service", "pipelines");
  const used = Object.values(isMapping(pipelines) ? pipelines : {}).flatMap((pipeline) => dig(pipeline, "receivers"));
  for (const id of Object.keys(isMapping(receivers) ? receivers : {}).sort()) {
    const [, known = []] = Object.entries(OTEL_RECEIVERS).find(([type]) => type === id.split("/")[0]) ?? [];
    for (const [path, listener] of known) {
      const section = dig(receivers, id, ...path);
      const place = ["otelConfig", "receivers", id, ...path];
      if (section !== undefined)
        yield { path: place, section, listener: local(listener), isUnused: !used.includes(id) };
    }
  }
}

function portOf(address: unknown): number | undefined {
  const port = typeof address === "string" ? Number(/:(\d{1,5})$/.exec(address)?.[1]) : 0;
  return port >= 1 && port <= 65535 ? port : undefined;
}

interface Bound extends Enabled {
  /** Where its address is, or would be. */
  place: PortMistake["path"];
  address: unknown;
  isGiven: boolean;
}

function boundListeners(sources: PortSources): Bound[] {
  const all = [...enabledListeners(sources)].map((one) => {
    const keys = one.listener.address;
    const address = keys.length > 0 ? dig(one.section, ...keys) : undefined;
    return { ...one, place: [...one.path, ...keys], address, isGiven: address !== undefined };
  });
  return all.map((one) => {
    const { opened, port, protocol } = one.listener;
    if (one.isGiven || !opened) return one;
    // Sections share a receiver only if they spell its address alike, and would otherwise fight for the port.
    const twin = all.find(({ listener, address }) => listener.protocol === protocol && portOf(address) === port);
    return { ...one, address: twin?.address ?? `${opened}${port}` };
  });
}

function withValue(document: unknown, [key, ...rest]: PortMistake["path"], value: unknown): unknown {
  if (key === undefined) return value;
  if (Array.isArray(document)) return document.map((item, at) => (at === key ? withValue(item, rest, value) : item));
  return { ...(isMapping(document) && document), [key]: withValue(dig(document, String(key)), rest, value) };
}

/** The configurations, with an address for each receiver that would otherwise hear only its own pod. */
export function withOpenPorts<Sources extends PortSources>(sources: Sources): Sources {
  const unset = boundListeners(sources).filter(({ isGiven, address }) => !isGiven && address !== undefined);
  return unset.reduce((filled, { place, address }) => withValue(filled, place, address) as Sources, sources);
}

/**
 * Each port once, by name. A port that the spec lists replaces an inferred one of its name or number.
 * `silent` has the receivers that no other pod could reach, which get no port.
 */
export function agentPorts(sources: PortSources): { ports: Port[]; mistakes: PortMistake[]; silent: PortMistake[] } {
  const listed = sources.ports ?? [];
  const ports = [...listed];
  const mistakes = new Map<string, PortMistake>();
  const silent: PortMistake[] = [];
  for (const { path, place, address, listener, isUnused } of boundListeners(sources)) {
    const { name, protocol } = listener;
    const port = address === undefined ? listener.port : portOf(address);
    if (port === undefined) {
      mistakes.set(place.join(), { path: place, message: "must end in a port from 1 to 65535, such as :8125" });
      continue;
    }
    if (isUnused || LOOPBACK.test(String(address))) {
      const why = isUnused ? "is in no pipeline" : "listens only on the loopback address";
      silent.push({ path, message: `${why}, so port ${port} is not published` });
      continue;
    }
    if (listed.some((other) => other.name === name)) continue;
    if (ports.some((other) => other.port === port && other.protocol === protocol)) continue;
    const isTaken = ports.some((other) => other.name === name);
    ports.push({ name: isTaken ? `${protocol.toLowerCase()}-${port}` : name, port, protocol });
  }
  return { ports: ports.sort((a, b) => (a.name < b.name ? -1 : 1)), mistakes: [...mistakes.values()], silent };
}
