/** Where each port leads. A function is told only of those that it was granted. */
export interface PortAddresses {
  store?: string;
  bus?: string;
  secrets?: string;
  executions?: string;
  commandQueue?: string;
  readQueue?: string;
  urgentQueue?: string;
  emergencyQueue?: string;
}
