// The container's only way out; its arguments are its address and ports.
// Every name resolves to this relay, which carries each connection
// over its stdin and stdout in frames: kind (1 byte), connection (4), length (4), data.
const dgram = require("node:dgram");
const net = require("node:net");

const [READY, OPEN, DATA, END] = [0, 1, 2, 3];
const [ADDRESS, ...PORTS] = process.argv.slice(1);
const HEADER = 9;
const sockets = new Map();
let lastId = 0;

function emit(kind, id, data = Buffer.alloc(0)) {
  const header = Buffer.alloc(HEADER);
  header.writeUInt8(kind, 0);
  header.writeUInt32BE(id, 1);
  header.writeUInt32BE(data.length, 5);
  process.stdout.write(Buffer.concat([header, data]));
}

function carry(socket) {
  const id = ++lastId;
  sockets.set(id, socket);
  emit(OPEN, id);
  socket.on("data", (data) => emit(DATA, id, data));
  socket.on("error", () => {});
  socket.on("close", () => sockets.delete(id) && emit(END, id));
}

function answerName(query) {
  let end = 12;
  while (query[end]) end += query[end] + 1;
  end += 5;
  if (end > query.length) return null;
  const wantsIPv4 = query.readUInt16BE(end - 4) === 1;
  const header = [query[0], query[1], 0x85, 0x80, 0, 1, 0, Number(wantsIPv4), 0, 0, 0, 0];
  const record = wantsIPv4 ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...ADDRESS.split(".").map(Number)] : [];
  return Buffer.concat([Buffer.from(header), query.subarray(12, end), Buffer.from(record)]);
}

let unread = Buffer.alloc(0);
process.stdin.on("data", (chunk) => {
  unread = unread.length ? Buffer.concat([unread, chunk]) : chunk;
  while (unread.length >= HEADER && unread.length >= HEADER + unread.readUInt32BE(5)) {
    const end = HEADER + unread.readUInt32BE(5);
    const socket = sockets.get(unread.readUInt32BE(1));
    if (unread[0] === DATA) socket?.write(unread.subarray(HEADER, end));
    else socket?.end();
    unread = unread.subarray(end);
  }
});
// The runner is gone, so the container ends too.
process.stdin.on("end", () => process.exit());

const names = dgram.createSocket("udp4", (query, from) => {
  const answer = answerName(query);
  if (answer) names.send(answer, from.port, from.address, () => {});
});
const listening = PORTS.map((port) => new Promise((done) => {
  const server = net.createServer({ noDelay: true }, carry).listen(Number(port), ADDRESS, done);
  server.maxConnections = 256;
}));
listening.push(new Promise((done) => names.bind(53, "127.0.0.1", done)));
Promise.all(listening).then(() => emit(READY, 0));
