// Times on a run's clock, written and read as a trace has them.

const SECONDS = { ms: 0.001, s: 1, min: 60, h: 3600, d: 86400 };
const DAY = SECONDS.d;

/** To the millisecond, but in the first minute to the microsecond if `exactly`. */
function clock(seconds, exactly = false) {
  const micros = Math.round(seconds * 1e6);
  if (micros < 60e6) return `${exactly ? micros / 1e6 : Math.floor(micros / 1e3) / 1e3} s`;
  const whole = Math.floor(micros / 1e6);
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  const fraction = String(1e6 + (micros % 1e6)).slice(1, 4).replace(/0+$/, "");
  const hours = whole < DAY ? Math.floor(whole / 3600) : `${Math.floor(whole / DAY)}d ${two((whole % DAY) / 3600)}`;
  const time = `${hours}:${two((whole / 60) % 60)}:${two(whole % 60)}`;
  return fraction ? `${time}.${fraction}` : time;
}

/** `{at}` for `90s`, `1h30min`, `1:30:00` or `2d 00:28:00`; `{cycle}` for `120`; else null. */
function parseMoment(written) {
  const text = written.replaceAll(",", "").trim().toLowerCase();
  const [, cycle] = text.match(/^(?:cycle\s*)?(\d+)$/) ?? [];
  if (cycle) return { cycle: Number(cycle) };
  const [, days = 0, time] = text.match(/^(?:(\d+)\s*d\s*)?(\d+(?::[0-5]\d){1,2}(?:\.\d+)?)$/) ?? [];
  if (time) {
    const parts = time.split(":").map(Number);
    if (days && parts.length === 2) parts.push(0); // after days, 03:04 is hours and minutes
    return { at: days * DAY + parts.reduce((sum, part) => sum * 60 + part) };
  }
  const AMOUNT = /(\d+(?:\.\d+)?)\s*(ms|min|[dhs])\s*/g;
  if (!text || text.replace(AMOUNT, "")) return null;
  return { at: [...text.matchAll(AMOUNT)].reduce((sum, [, number, unit]) => sum + number * SECONDS[unit], 0) };
}

/** A calendar time, in the reader's own zone. */
function dated(text) {
  const date = new Date(text);
  return isNaN(date) ? text : date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}
