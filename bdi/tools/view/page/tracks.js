// Things that change over frames, as spans.

function summed(differences, start = 0) {
  let sum = start;
  return differences.map((difference) => (sum += difference));
}

function pushAll(list, more) {
  for (const each of more) list.push(each);
}

/** How many of the rising `numbers` are at most `limit`. */
function countUpTo(numbers, limit) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Spans in the order of their first frames, column by column. A span's `end` is not in it. */
class Track {
  first = [];
  end = [];
  columns = {};
  received = 0;
  open = new Map(); // the place of each open span, by the number that the recorder knows it by

  get size() {
    return this.first.length;
  }

  /** `base` is how many frames have been dropped. */
  append({ first, length, ended = [], ...columns }, base) {
    for (const [number, frame] of ended) {
      this.end[this.open.get(number)] = frame - base;
      this.open.delete(number);
    }
    summed(first, -base).forEach((frame, i) => {
      if (!length[i]) this.open.set(this.received + i, this.size);
      this.first.push(frame);
      this.end.push(length[i] ? frame + length[i] : Infinity);
    });
    this.received += length.length;
    for (const name in columns) pushAll((this.columns[name] ??= []), columns[name]);
  }

  /** Forgets the frames before `cut`, which becomes frame 0. */
  drop(cut) {
    const kept = [...this.end.keys()].filter((i) => this.end[i] > cut);
    for (const [number, i] of this.open) this.open.set(number, countUpTo(kept, i) - 1);
    this.first = kept.map((i) => Math.max(this.first[i] - cut, 0));
    this.end = kept.map((i) => this.end[i] - cut);
    for (const [name, values] of Object.entries(this.columns)) this.columns[name] = kept.map((i) => values[i]);
  }

  /** The numbers of the spans that cover a frame. */
  indexesAt(frame) {
    const [found, end] = [[], this.end];
    for (let i = 0, n = countUpTo(this.first, frame); i < n; i++) if (end[i] > frame) found.push(i);
    return found;
  }

  span(i) {
    const span = { first: this.first[i], end: this.end[i] };
    for (const name in this.columns) span[name] = this.columns[name][i];
    return span;
  }

  at(frame) {
    return this.indexesAt(frame).map((i) => this.span(i));
  }
}
