// node perfetto.js FOLDER TRACE QUERY…
//
// Opens TRACE in the WebAssembly build of Perfetto's trace processor that lies under FOLDER, and
// prints the one string that each query gives.
"use strict";
const fs = require("fs"), path = require("path"), vm = require("vm");
const [folder, trace, ...queries] = process.argv.slice(2);

/** @param {string} place @returns {string[]} */
const filesUnder = (place) => fs.readdirSync(place, { withFileTypes: true })
    .flatMap((entry) => entry.isDirectory() ? filesUnder(path.join(place, entry.name)) : [path.join(place, entry.name)]);

/** @param {number} number @returns {number[]} */
const varint = (number) => number < 128 ? [number] : [number % 128 + 128, ...varint(Math.floor(number / 128))];

/** A field of a protocol buffer. @param {number} id @param {Buffer} bytes @returns {Buffer} */
const field = (id, bytes) => Buffer.concat([Buffer.from([...varint(id * 8 + 2), ...varint(bytes.length)]), bytes]);

/** The contents of each field `id`. @param {Buffer} message @param {number} id @returns {Buffer[]} */
function fields(message, id) {
    const found = [];
    let at = 0;
    /** @returns {number} */
    const next = () => message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * next();
    while (at < message.length) {
        const key = next(), value = next();
        if (key === id * 8 + 2) found.push(message.subarray(at, at + value));
        if (key % 8 === 2) at += value;
    }
    return found;
}

// The bundle is a web worker, so this process poses as one.
const bundle = filesUnder(folder).find((file) => file.endsWith("engine_bundle.js"));
const compile = (/** @type {string} */ name) => fs.readFileSync(path.join(path.dirname(bundle), name));
class XMLHttpRequest {
    open(/** @type {string} */ _method, /** @type {string} */ name) { this.response = compile(name); }
    send() {}
}
const worker = { console, performance, crypto: require("crypto").webcrypto, TextDecoder, Uint8Array, XMLHttpRequest };
Object.assign(worker, { self: worker, WorkerGlobalScope: class {}, location: { href: "" }, setTimeout, clearTimeout });
vm.runInNewContext(fs.readFileSync(bundle, "utf8"), worker);

/** @type {Uint8Array[]} */
const replies = [];
const port = { postMessage: (/** @type {Uint8Array} */ bytes) => replies.push(bytes) };
worker.onmessage({ data: port });

/** One `TraceProcessorRpc`. @param {number} method @param {Buffer[]} rest @returns {Buffer[]} */
function request(method, ...rest) {
    port.onmessage({ data: field(1, Buffer.concat([Buffer.from([2 * 8, method]), ...rest])) });
    return fields(Buffer.concat(replies.splice(0)), 1);
}

setTimeout(() => {
    const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
    request(APPEND, field(101, fs.readFileSync(trace)));
    request(FINALIZE);
    for (const query of queries) {
        const results = request(QUERY, field(103, field(1, Buffer.from(query)))).flatMap((reply) => fields(reply, 203));
        const errors = results.flatMap((result) => fields(result, 2));
        const strings = results.flatMap((result) => fields(result, 3)).flatMap((batch) => fields(batch, 5));
        console.log([...errors, ...strings].join("").replaceAll("\0", ""));
    }
});
