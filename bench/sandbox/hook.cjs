// Loaded into each Node process of the local sandbox: sends its web connections to the gateway.
const net = require("node:net");

const gateway = Number(process.env.BENCH_GATEWAY_PORT);
const ports = (process.env.BENCH_GATEWAY_FOR ?? "").split(",").map(Number);
const isLoopback = (host) => /^(localhost|127\.[\d.]+|::1?|0\.0\.0\.0|)$/.test(host ?? "");
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...given) {
  const [options, listener] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
  if (options.path || isLoopback(options.host)) return connect.apply(this, given);
  const callback = listener ?? (() => {});
  if (gateway && ports.includes(Number(options.port))) {
    return connect.call(this, { ...options, host: "127.0.0.1", port: gateway }, callback);
  }
  const unreachable = Object.assign(new Error(`connect ENETUNREACH ${options.host}`), { code: "ENETUNREACH" });
  const lookup = (_host, _options, done) => process.nextTick(done, unreachable);
  return connect.call(this, { ...options, host: "unreachable.invalid", lookup }, callback);
};
