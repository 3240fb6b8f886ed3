/** How many racks one function reads at once. Each has partitions of its own, so only the sockets limit it. */
export const READ_AT_ONCE = { concurrency: 256 };

/** How many tasks it stores or starts at once. They share their operation's partition, and the quota of starts. */
export const WRITE_AT_ONCE = { concurrency: 32 };
