// Drives the automated car of ring-smoothing: npm install, then node drive.js [ADDRESS]
import { randomUUID } from "node:crypto";
import { decode, encode } from "@msgpack/msgpack";
import { Dealer } from "zeromq";

const socket = new Dealer({ receiveTimeout: 500, linger: 0 });
socket.connect(process.argv[2] ?? "tcp://127.0.0.1:7420");
const token = randomUUID();
let lastId = 0;

// Sending a request again is always safe, and is how to tell a slow room from a dead server.
async function request(type, fields = {}) {
  const id = ++lastId;
  const message = encode({ protocol: 1, type, id, token, ...fields });
  await socket.send(message);
  for (let silences = 0; silences < 10; ) {
    const frames = await socket.receive().catch(() => null);
    if (!frames) {
      silences++;
      await socket.send(message);
      continue;
    }
    const reply = decode(frames[0]);
    if (reply.id !== id && reply.id !== null) continue;
    if (reply.error) throw new Error(`${reply.error}: ${reply.message}`);
    if (!reply.waiting) return reply;
    silences = 0;
  }
  throw new Error("the server is silent");
}

// Cruise just under the speed of uniform flow, and slow down as the gap closes.
function acceleration([speed, gap, leaderSpeed]) {
  const closing = Math.max(0, speed - leaderSpeed);
  const wanted = Math.max(0, Math.min(4.2, 2 * (gap - 4 - closing ** 2 / 2)));
  return 5 * (wanted - speed);
}

await request("open", { scenario: "ring-smoothing", control: ["av_0"], name: "node" });
let reply = await request("reset", { seed: 0 });
while (!reply.terminated.length && !reply.truncated.length) {
  reply = await request("step", { actions: { av_0: acceleration(reply.observations.av_0) } });
}
const { metrics, players } = await request("result");
await request("leave");
socket.close();
console.log(JSON.stringify({ speed_std: metrics.speed_std, collisions: metrics.collisions, players }));
