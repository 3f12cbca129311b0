// Takes apart a message from packing.py.

const TYPES = {
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};
const aligned = (bytes) => Math.ceil(bytes / 8) * 8;

/** The header's values and the arrays, in one object. */
export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const { arrays, ...values } = JSON.parse(new TextDecoder().decode(buffer.slice(8, 8 + length)));
  let offset = 8 + aligned(length);
  for (const [name, type, size] of arrays) {
    values[name] = new TYPES[type](buffer, offset, size);
    if (type === "int16") accumulate(values[name]);
    offset += aligned(values[name].byteLength);
  }
  return values;
}

function accumulate(deltas) {
  for (let at = 1; at < deltas.length; at++) deltas[at] += deltas[at - 1];
}
