// Three days of two regions land; one is corrected, and the correction withdrawn.
// It needs only the official NATS client:  npm ci && node story.js
import { setTimeout as sleep } from "node:timers/promises";
import { AckPolicy, jetstream } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { connect } from "@nats-io/transport-node";

// With tokens on, the producer must be the token's name.
const { NATS_URL = "127.0.0.1:4222", LEDGER_TOKEN, LEDGER_PRODUCER = "example" } = process.env;
const nc = await connect({ servers: NATS_URL, token: LEDGER_TOKEN });
const js = jetstream(nc);
const latest = await new Kvm(js).open("LEDGER_LATEST");

// The reply is the verdict, and reads as a JetStream acknowledgement: a rejection throws.
const send = (request) => js.publish(`ledger.events.${LEDGER_PRODUCER}`, JSON.stringify(request));
const publish = (date, region, uri) => send({ type: "publish", artifact: "raw_events", partitions: { date, region }, uri });

// The bucket follows the log a moment behind.
async function showLatest({ version }) {
  for (;;) {
    const entry = await latest.get("raw_events.2026-08-02.us");
    if (entry?.operation === "PUT" && entry.json().version === version) {
      return console.log("latest:", entry.json().uri);
    }
    await sleep(10);
  }
}

await send({ type: "declare", artifact: "raw_events", keys: { date: "day", region: "string" } });
const landed = {};
for (const date of ["2026-08-01", "2026-08-02", "2026-08-03"]) {
  for (const region of ["us", "eu"]) {
    landed[`${date}.${region}`] = await publish(date, region, `s3://lake/raw/${date}/${region}.parquet`);
  }
}
await showLatest(landed["2026-08-02.us"]);

const fix = await publish("2026-08-02", "us", "s3://lake/raw/fix.parquet");
await showLatest(fix);

await send({ type: "delete", artifact: "raw_events", version: fix.version, reason: "bad load" });
await showLatest(landed["2026-08-02.us"]);

// A durable consumer resumes after the last entry that it acknowledged.
const manager = await js.jetstreamManager();
await manager.consumers.add("LEDGER_FEED", {
  durable_name: "example",
  ack_policy: AckPolicy.Explicit,
  filter_subject: "ledger.feed.*.raw_events",
});
const feed = await js.consumers.get("LEDGER_FEED", "example");
for await (const message of await feed.consume()) {
  const { type, data } = message.json();
  console.log("feed:", type, ...Object.values(data.partitions ?? {}));
  await message.ackAck();
  if (data.deleted && data.version === fix.version) break;
}
await nc.close();
