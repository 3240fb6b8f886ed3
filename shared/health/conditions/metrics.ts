// Declared once, for both the pass that records them and the alarms that read them.

export const HEALTH_METRICS = {
  nicoUnreachable: "NicoUnreachable",
  hungRacks: "HungRacks",
  degradedRacks: "DegradedRacks",
  failedSchedules: "FailedSchedules",
  certificateDaysLeft: "CertificateDaysLeft",
} as const;

export const CERTIFICATE_WARNING_DAYS = 14;
