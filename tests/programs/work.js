// Keeps Node, its compiler and its collector busy for as many seconds as the argument says.
const util = require("util");
const zlib = require("zlib");

function grow(depth) {
  return depth ? { left: grow(depth - 1), right: grow(depth - 1), name: `node ${depth}` } : null;
}

while (process.cpuUsage().user < 1e6 * process.argv[2]) {
  const tree = JSON.parse(JSON.stringify(grow(9)));
  zlib.deflateSync(util.inspect(tree, { depth: 9 }).split(/\s+/).sort().join());
}
