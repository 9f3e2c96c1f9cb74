// Data as packing.py packs it.
import { byId } from "dom.js";

const TYPES = {
  float64: Float64Array,
  float32: Float32Array,
  int32: Int32Array,
  uint16: Uint16Array,
  uint8: Uint8Array,
};

/** The header's facts, with `columns` as typed arrays by name. */
export async function unpack(name) {
  const text = atob(byId(`${name}-data`).textContent);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  let offset = 0;
  function take(Type, count) {
    const column = new Type(buffer, offset, count);
    offset += Math.ceil(column.byteLength / 8) * 8;
    return column;
  }
  const facts = JSON.parse(new TextDecoder().decode(take(Uint8Array, take(Uint32Array, 2)[0])));
  const columns = facts.columns.map(([title, type, count]) => [title, take(TYPES[type], count)]);
  return { ...facts, columns: Object.fromEntries(columns) };
}
