// One layer, in tiles. An outdated or coarser tile stands in until the right one has come.

import { complain, request } from "./api.js";
import { camera, toImage, toScreen } from "./camera.js";

const SIDE = 256;
const KEPT = 300;
const AT_ONCE = 3;
const BATCH = 200; // milliseconds in which tiles that come are drawn together
const COARSEST = 15;

export class Tiles {
  #tiles = new Map();
  #loading = new Set();
  #source = null;
  #changed;
  #timer = null;

  constructor(changed) {
    this.#changed = changed;
  }

  // A source has a path, a query that changes with its content, and a grid.
  show(source) {
    if (source?.path !== this.#source?.path) this.#tiles = new Map();
    this.#source = source;
    this.#pump();
  }

  get loading() {
    return Boolean(this.#source && this.#loading.size);
  }

  // Tells whether all that it drew is up to date, and whether some of that is partial or a preview.
  draw(context, smooth) {
    if (!this.#source) return { complete: true };
    const places = this.#visible();
    for (const place of places) this.#drawPlace(context, place, smooth);
    const tiles = places.map((place) => this.#tiles.get(String(place)));
    const complete = !places.some((place) => this.#isWanted(place));
    return { complete, partial: tiles.some((tile) => tile?.partial), preview: tiles.some((tile) => tile?.preview) };
  }

  #visible() {
    const { width, height, scale } = this.#source.grid;
    const level = Math.min(Math.max(Math.round(-Math.log2(camera.scale * scale[0])), 0), COARSEST);
    const [from, to] = [toImage(0, 0), toImage(camera.width, camera.height)];
    const [columns, rows] = [width, height].map((length, axis) => {
      const span = SIDE * 2 ** level;
      const first = Math.max(Math.floor(from[axis] / scale[axis] / span), 0);
      const end = Math.ceil(Math.min(to[axis] / scale[axis], length) / span);
      return Array.from({ length: Math.max(end - first, 0) }, (_, k) => first + k);
    });
    return rows.flatMap((row) => columns.map((column) => [level, column, row]));
  }

  // On whole pixels of the screen, or seams would show.
  #box([level, column, row], width = SIDE, height = SIDE) {
    const [across, down] = this.#source.grid.scale.map((each) => each * 2 ** level);
    const [left, top, right, bottom] = [
      ...toScreen(column * SIDE * across, row * SIDE * down),
      ...toScreen((column * SIDE + width) * across, (row * SIDE + height) * down),
    ].map((each) => Math.round(each * devicePixelRatio));
    return [left, top, right - left, bottom - top];
  }

  #drawPlace(context, place, smooth) {
    context.save();
    context.beginPath();
    context.rect(...this.#box(place));
    context.clip();
    for (const own of this.#standIns(place)) {
      const tile = this.#tiles.get(String(own));
      this.#keep(this.#tiles, String(own), tile);
      const box = this.#box(own, tile.bitmap.width, tile.bitmap.height);
      context.imageSmoothingEnabled = smooth && (own[0] > 0 || box[2] < 2 * devicePixelRatio * tile.bitmap.width);
      context.drawImage(tile.bitmap, ...box);
    }
    context.restore();
  }

  #standIns([level, column, row]) {
    const held = (place) => this.#tiles.get(String(place))?.bitmap;
    for (let up = 0; level + up <= COARSEST; up++) {
      const place = [level + up, column >> up, row >> up];
      if (held(place)) return [place];
    }
    return [0, 1, 2, 3].map((k) => [level - 1, 2 * column + (k % 2), 2 * row + (k >> 1)]).filter(held);
  }

  #keep(tiles, key, tile) {
    tiles.delete(key);
    tiles.set(key, tile);
    if (tiles.size > KEPT) tiles.delete(tiles.keys().next().value);
  }

  #isWanted(place) {
    const tile = this.#tiles.get(String(place));
    return tile?.query !== this.#source.query || tile.partial;
  }

  // The tile that has waited longest goes first, so that all of them follow a slider.
  #pump() {
    if (!this.#source) return;
    const age = (place) => this.#tiles.get(String(place))?.time ?? 0;
    const wanted = this.#visible().filter((place) => this.#isWanted(place) && !this.#loading.has(String(place)));
    wanted.sort((a, b) => age(a) - age(b));
    while (wanted.length && this.#loading.size < AT_ONCE) this.#load(wanted.shift());
  }

  async #load(place) {
    const [key, tiles, { path, query }] = [String(place), this.#tiles, this.#source];
    this.#loading.add(key);
    let tile = {};
    try {
      tile = await fetchTile(`${path}/${place.join("/")}?${query}`);
    } catch (error) {
      if (tiles === this.#tiles && query === this.#source?.query) complain(error);
    }
    this.#keep(tiles, key, { ...tile, query, time: performance.now() });
    this.#loading.delete(key);
    this.#pump();
    if (!this.#loading.size) this.#tell();
    else if (!this.#timer) this.#timer = setTimeout(() => this.#tell(), BATCH);
  }

  #tell() {
    clearTimeout(this.#timer);
    this.#timer = null;
    this.#changed();
  }
}

async function fetchTile(address) {
  const response = await request(address);
  const header = (name) => Number(response.headers.get(`Tile-${name}`));
  const pixels = new ImageData(new Uint8ClampedArray(await response.arrayBuffer()), header("Width"));
  return { bitmap: await createImageBitmap(pixels), partial: header("Partial"), preview: header("Preview") };
}
