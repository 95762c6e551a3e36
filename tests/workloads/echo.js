// node echo.js PORT PID_FILE: answers /echo/TEXT with TEXT, by way of the thread pool.
const fs = require("fs");
const http = require("http");
const zlib = require("zlib");

const [port, pidFile] = process.argv.slice(2);
fs.writeFileSync(pidFile, `${process.pid}\n`);
process.on("SIGTERM", () => process.exit(0));

http.createServer((request, response) => {
    zlib.gzip(request.url.slice("/echo/".length), (_, packed) => {
        response.end(zlib.gunzipSync(packed));
    });
}).listen(port, "127.0.0.1");
