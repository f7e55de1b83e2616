// The page's half of the notebook viewer. canvas.py describes the messages.

const MOST_REQUESTS = 2; // in flight, so that the kernel draws one picture while the last is on its way
const SHORTEST_FRAME = 12; // ms, which holds a fast screen to about 60 pictures a second
const PATIENCE = 1500; // ms of silence before the viewer says that it is waiting, and asks again
const LONGEST_RETRY = 60_000;
const BUTTONS = ["left", "middle", "right"];
const NOTCH = [100, 3, 1]; // one click of the wheel, in each `deltaMode`: pixels, lines and pages
const GONE = ["starting", "restarting", "autorestarting", "terminating", "dead"];
const WAITING = "Waiting for the kernel…";
const STOPPED = "This viewer's kernel has stopped. Run the cell again.";

/** One place in the page where a viewer shows. */
class View {
  #requests = new Set(); // the ids of those that have no reply yet
  #events = [];
  #isDue = false;
  #isVisible = false;
  #isDecoding = false;
  #isWaiting = false;
  #isStopped = false;
  #requestedAt = 0;
  #button = null; // the one that began the present drag
  #frameTimer = null;
  #retryTimer = null;
  #removal = new AbortController();

  constructor(model, element, onLayout) {
    this.model = model;
    this.element = element;
    const [width, height] = model.get("size");
    element.classList.add("marey-viewer");
    element.style.setProperty("--marey-width", width);
    element.style.setProperty("--marey-height", height);
    this.screen = add(element, "div", "marey-screen");
    Object.assign(this.screen, { tabIndex: 0, role: "application", ariaLabel: "3D viewer. H lists the keys." });
    this.canvas = add(this.screen, "canvas", "marey-picture");
    this.status = add(this.screen, "div", "marey-status");
    this.status.role = "status";
    this.log = add(element, "pre", "marey-log");

    const resizes = new ResizeObserver(() => {
      onLayout();
      this.#resize();
    });
    const scrolls = new IntersectionObserver((entries) => {
      this.#isVisible = entries.at(-1).isIntersecting;
      this.#resize();
    });
    for (const observer of [resizes, scrolls]) {
      observer.observe(this.screen);
      this.#removal.signal.addEventListener("abort", () => observer.disconnect());
    }
    this.#watchPixelRatio();
    this.#listenToInput();
    this.showPicture();
    this.showText();
  }

  remove() {
    this.#removal.abort();
    this.#isVisible = false;
    clearTimeout(this.#retryTimer);
  }

  stop() {
    this.remove();
    this.#isStopped = true;
    this.element.classList.add("marey-stopped");
    this.showText();
  }

  // From the kernel

  /** Pictures that come while one is being decoded are skipped, all but the last. */
  async showPicture() {
    const picture = this.model.get("picture");
    if (this.#isDecoding || !picture.byteLength) return;
    this.#isDecoding = true;
    try {
      const bitmap = await createImageBitmap(new Blob([picture]));
      if (this.canvas.width !== bitmap.width || this.canvas.height !== bitmap.height) {
        Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height });
      }
      this.canvas.getContext("2d").drawImage(bitmap, 0, 0);
      bitmap.close();
    } finally {
      this.#isDecoding = false;
    }
    if (picture !== this.model.get("picture")) this.showPicture();
  }

  showText() {
    this.status.textContent = this.#isStopped ? STOPPED : this.model.get("status") || (this.#isWaiting ? WAITING : "");
    if (this.log.textContent !== this.model.get("log")) {
      this.log.textContent = this.model.get("log");
      this.log.scrollTop = this.log.scrollHeight;
    }
  }

  receive({ id, again }) {
    this.#requests.delete(id);
    this.#isDue = again;
    this.#isWaiting = false;
    this.showText();
    this.#expectReply(PATIENCE);
    this.#schedule();
  }

  // To the kernel

  /** Give up on the requests in flight, which a broken connection may have lost. */
  retry() {
    this.#requests.clear();
    this.#resize();
  }

  #send(event) {
    if (["move", "resize"].includes(event.type) && this.#events.at(-1)?.type === event.type) this.#events.pop();
    this.#events.push(event);
    this.#schedule();
  }

  #resize() {
    const { width, height } = this.screen.getBoundingClientRect();
    const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (this.#isVisible && Math.min(...size) > 0) this.#send({ type: "resize", size, ratio: devicePixelRatio });
  }

  /** A browser gives no animation frames to a tab in the background, so that asks for nothing either. */
  #schedule() {
    this.#frameTimer ??= requestAnimationFrame((now) => {
      this.#frameTimer = null;
      const isWanted = this.#isVisible && (this.#isDue || this.#events.length);
      if (!isWanted || this.#requests.size >= MOST_REQUESTS) return;
      if (now - this.#requestedAt < SHORTEST_FRAME) return this.#schedule();
      const id = Math.random().toString(36);
      this.#requests.add(id);
      this.#requestedAt = now;
      if (this.#retryTimer === null) this.#expectReply(PATIENCE);
      this.model.send({ id, events: this.#events.splice(0) });
      this.#schedule();
    });
  }

  /** The retries thin out, since a busy kernel will have to answer them all. */
  #expectReply(delay) {
    clearTimeout(this.#retryTimer);
    this.#retryTimer = null;
    if (!this.#requests.size) return;
    this.#retryTimer = setTimeout(() => {
      this.#isWaiting = true;
      this.showText();
      this.#expectReply(Math.min(2 * delay, LONGEST_RETRY));
      this.retry();
    }, delay);
  }

  // From the user

  #on(target, type, listener, options = {}) {
    target.addEventListener(type, listener, { signal: this.#removal.signal, ...options });
  }

  #watchPixelRatio() {
    const changed = () => {
      this.#resize();
      this.#watchPixelRatio();
    };
    this.#on(matchMedia(`(resolution: ${devicePixelRatio}dppx)`), "change", changed, { once: true });
  }

  #listenToInput() {
    const screen = this.screen;
    const hasFocus = () => screen.getRootNode().activeElement === screen;
    const point = (type, event, more) => {
      const { left, top } = screen.getBoundingClientRect();
      if (event.isPrimary !== false) this.#send({ type, x: event.clientX - left, y: event.clientY - top, ...more });
    };
    // Where one viewer shows in several places, the one in use decides the size.
    for (const type of ["pointerenter", "focus"]) this.#on(screen, type, () => this.#resize());
    for (const type of ["pointermove", "pointerleave"]) this.#on(screen, type, (event) => point("move", event));
    this.#on(screen, "pointerdown", (event) => {
      const scrollsPage = event.pointerType === "touch" && !hasFocus();
      if (scrollsPage || !event.isPrimary || !BUTTONS[event.button]) return;
      keep(event);
      screen.focus({ preventScroll: true });
      screen.setPointerCapture(event.pointerId);
      this.#button = BUTTONS[event.button];
      point("press", event, { button: this.#button, shift: event.shiftKey });
    });
    for (const type of ["pointerup", "pointercancel"]) {
      this.#on(screen, type, (event) => {
        if (!this.#button || !event.isPrimary) return;
        point("release", event, { button: this.#button });
        this.#button = null;
      });
    }
    this.#on(screen, "contextmenu", keep);
    const turnWheel = (event) => {
      if (!hasFocus()) return;
      keep(event);
      point("wheel", event, { notches: -event.deltaY / NOTCH[event.deltaMode] });
    };
    this.#on(screen, "wheel", turnWheel, { passive: false });
    const pressKey = (event) => {
      const name = hasFocus() && nameOfKey(event);
      const keys = this.model.get("claimed_keys");
      if (!name || !(keys.includes(name.toLowerCase()) || ([...name].length === 1 && keys.includes("any")))) return;
      if (name !== "tab") keep(event); // or the keyboard could never leave
      this.#send({ type: "key", name, repeat: event.repeat });
    };
    this.#on(window, "keydown", pressKey, { capture: true }); // ahead of the notebook's own shortcuts
  }
}

function add(parent, tag, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

/** Keep an event from the browser and the notebook. */
function keep(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** The name that a `Key` event would have, or null for a shortcut. Shift and AltGr only choose among characters. */
function nameOfKey(event) {
  if ((event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph")) return null;
  if (event.key === " ") return "space";
  if ([...event.key].length === 1) return event.key;
  return event.shiftKey ? null : event.key.replace("Arrow", "").toLowerCase();
}

export default () => {
  const views = new Set();
  let isStopped = false;

  /** The view that `marey.view` showed by itself gives way to any that the user has laid out. */
  function arrange() {
    const isDefault = ({ element }) => element.closest(".marey-default-place") !== null;
    const isLaidOut = [...views].some((view) => view.element.parentElement && !isDefault(view));
    for (const view of views) view.element.classList.toggle("marey-replaced", isLaidOut && isDefault(view));
  }

  return {
    initialize({ model }) {
      const stop = () => {
        isStopped = true;
        views.forEach((view) => view.stop());
      };
      model.on("change:picture", () => views.forEach((view) => view.showPicture()));
      model.on("change:status change:log", () => views.forEach((view) => view.showText()));
      model.on("msg:custom", (reply) => views.forEach((view) => view.receive(reply)));
      model.on("comm_live_update", stop);

      // Only JupyterLab and Notebook 7 offer these signals. Elsewhere the retries find out.
      const kernel = model.widget_manager?.kernel;
      const connections = [
        [kernel?.disposed, stop],
        [kernel?.statusChanged, (_, status) => GONE.includes(status) && stop()],
        [kernel?.connectionStatusChanged, (_, status) => status === "connected" && views.forEach((view) => view.retry())],
      ];
      for (const [signal, slot] of connections) signal?.connect(slot);
      return () => connections.forEach(([signal, slot]) => signal?.disconnect(slot));
    },

    render({ model, el }) {
      const view = new View(model, el, () => setTimeout(arrange));
      views.add(view);
      setTimeout(arrange);
      if (isStopped) view.stop();
      return () => {
        view.remove();
        views.delete(view);
        arrange();
      };
    },
  };
};
