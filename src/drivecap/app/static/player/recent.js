// Keeps what was fetched last, so that things can be asked for before they are needed.
const MOST = 4;

export class Recent {
  #kept = new Map();

  // Returns the value of a key. `make` is given a signal, which aborts when its value is dropped.
  get(key, make) {
    let entry = this.#kept.get(key);
    if (!entry) {
      const request = new AbortController();
      entry = { request, value: make(request.signal) };
    }
    this.#kept.delete(key);
    this.#kept.set(key, entry);
    if (this.#kept.size > MOST) this.drop(this.#kept.keys().next().value);
    return entry.value;
  }

  drop(key) {
    this.#kept.get(key)?.request.abort();
    this.#kept.delete(key);
  }

  clear() {
    for (const key of this.#kept.keys()) this.drop(key);
  }
}
