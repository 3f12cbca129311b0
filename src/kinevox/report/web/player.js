// The one clock, and who is chosen. Every view follows its events:
// "load" for new motion, "choose" for another person, "mark" for another stretch, and "move".

const LONGEST_STEP_S = 0.25; // so that a hidden tab resumes where it was

export class Player {
  motion = null;
  place = 0;
  chosen = null; // a track
  stretch = null; // its first and last frame
  playing = false;
  speed = 1;
  waits = () => false; // whether playback should hold, for a view that lags
  #events = new EventTarget();
  #fraction = 0;
  #drawnAt = null;
  #requested = false;

  on(names, listener) {
    for (const name of names.split(" ")) this.#events.addEventListener(name, () => listener());
  }

  get frame() {
    return this.motion.frames[this.place];
  }

  /** The chosen person's row now, or null. */
  get row() {
    return this.chosen && this.motion.row(this.chosen, this.place);
  }

  /** The moment and the person stay, if the new motion has them. */
  load(motion) {
    this.chosen = motion.track(this.chosen?.id) ?? motion.track(motion.longest) ?? null;
    const start = this.chosen ? motion.places[this.chosen.start] : 0;
    this.place = this.motion ? motion.placeOf(this.frame) : start;
    this.motion = motion;
    this.stretch = null;
    this.#tell("load");
  }

  choose(track) {
    if (track === this.chosen) return;
    this.chosen = track;
    this.#tell("choose");
  }

  mark(first, last) {
    this.stretch = first === null ? null : [Math.min(first, last), Math.max(first, last)];
    this.#tell("mark");
  }

  seek(place) {
    this.place = Math.max(0, Math.min(place, this.motion.last));
    this.#request();
  }

  seekFrame(frame) {
    this.seek(this.motion.placeOf(frame));
  }

  play(playing = !this.playing) {
    if (playing && this.place === this.motion.last) this.place = 0;
    this.playing = playing;
    this.#drawnAt = null;
    this.#request();
  }

  #tell(name) {
    this.#events.dispatchEvent(new Event(name));
    this.#request();
  }

  // However many changes come between two of the screen's frames, they are drawn once.
  #request() {
    if (!this.#requested) requestAnimationFrame((now) => this.#tick(now));
    this.#requested = true;
  }

  #tick(now) {
    this.#requested = false;
    if (this.playing && !this.waits()) {
      const seconds = Math.min((now - (this.#drawnAt ?? now)) / 1000, LONGEST_STEP_S);
      this.#fraction += (seconds * this.speed * this.motion.fps) / this.motion.step;
      this.place = Math.min(this.place + Math.floor(this.#fraction), this.motion.last);
      this.#fraction %= 1;
      this.playing = this.place < this.motion.last;
    }
    this.#drawnAt = now;
    this.#events.dispatchEvent(new Event("move"));
    if (this.playing) this.#request();
  }
}
