// Stores an upload compressed, has a child process count it, and tells a peer.
const { execFile } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs/promises");
const http = require("node:http");
const { buffer, text } = require("node:stream/consumers");
const { promisify } = require("node:util");
const zlib = require("node:zlib");

async function store(request) {
  const draft = `uploads/${randomUUID()}.part`;
  await fs.writeFile(draft, await promisify(zlib.gzip)(await buffer(request)));
  await fs.rename(draft, "uploads/latest.gz");
  const { stdout } = await promisify(execFile)("gzip", ["-dc", "uploads/latest.gz"]);
  const url = `http://hooks.shop.test:9000/stored/${stdout.length}`;
  return text(await new Promise((done, fail) => http.get(url, done).on("error", fail)));
}

const server = http.createServer(async (request, response) => {
  response.end(request.method === "POST" ? await store(request) : "up");
});
server.listen(3000);
process.on("SIGTERM", () => server.close());
