// Looks things up in the arrays of contents.py. A place is an index into the processed frames.

const MISSING = -32768;
const DARKER = 0.85; // the tracks' colours are made for a dark background

/** The first index in a range of a sorted array whose value is at least `value`. */
function bisect(array, value, low = 0, high = array.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (array[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const known = (value, unit = 1) => (value === MISSING ? null : value * unit);

export class Motion {
  constructor(data) {
    Object.assign(this, data);
    this.rowCount = this.places.length;
    this.last = this.frames.length - 1;
    [this.firstFrame, this.lastFrame] = [this.frames[0], this.frames[this.last]];
    this.span = Math.max(this.lastFrame - this.firstFrame, this.step); // in frames, for an axis
    for (const track of this.tracks) {
      track.name = `Track ${track.id}`;
      track.colour = `rgb(${track.colour.map((level) => Math.round(DARKER * level))})`;
    }
  }

  track(id) {
    return this.tracks.find((track) => track.id === id);
  }

  /** That person's row in a frame, or null if they are away. */
  row(track, place) {
    const row = bisect(this.places, place, track.start, track.end);
    return row < track.end && this.places[row] === place ? row : null;
  }

  /** Each joint's [x, y, z] in metres, by name. It is null if the input lacks the joint. */
  pose(row) {
    const centre = this.centre(row);
    const point = (joint) =>
      centre.map((at, axis) => at + this.jointsMm[(3 * joint + axis) * this.rowCount + row] / 1000);
    const has = (joint) => this.jointsMm[3 * joint * this.rowCount + row] !== MISSING;
    return Object.fromEntries(this.jointNames.map((name, j) => [name, has(j) ? point(j) : null]));
  }

  centre(row) {
    return [...this.centres.subarray(3 * row, 3 * row + 3)];
  }

  isMeasured(row, joint) {
    return Boolean((this.measured[row] >> this.jointNames.indexOf(joint)) & 1);
  }

  sigma(row) {
    return known(this.sigmaMm[row]);
  }

  /** An angle in each of some rows. It is null where it is unknown, or the row is null. */
  degrees(angle, rows) {
    const own = this.decidegrees.subarray(this.angleNames.indexOf(angle) * this.rowCount);
    return rows.map((row) => (row === null ? null : known(own[row], 0.1)));
  }

  /** That person's rows in order, with a null for each gap. */
  rowsWithGaps(track) {
    const rows = [];
    for (let row = track.start; row < track.end; row++) {
      if (row > track.start && this.frameOf(row) - this.frameOf(row - 1) > this.step)
        rows.push(null);
      rows.push(row);
    }
    return rows;
  }

  frameOf(row) {
    return this.frames[this.places[row]];
  }

  /** The place of the frame that is nearest to a fractional number. */
  placeOf(frame) {
    const after = Math.min(bisect(this.frames, frame), this.last);
    return after && frame - this.frames[after - 1] < this.frames[after] - frame ? after - 1 : after;
  }

  /** Frames to one unit of an axis: seconds, or frames if the rate is only assumed. */
  get unit() {
    return this.timed ? this.fps : 1;
  }

  /** "1:02.50", or "frame 75". */
  when(frame, decimals = 2) {
    if (!this.timed) return `frame ${Math.round(frame)}`;
    const seconds = Number((frame / this.fps).toFixed(decimals));
    const rest = (seconds % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
    return `${Math.floor(seconds / 60)}:${rest}`;
  }

  between(first, last) {
    return `${this.when(first)} to ${this.when(last)}`;
  }
}
