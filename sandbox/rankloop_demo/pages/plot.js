// A flat plot of a city's listings, on which one can drag a box.

const SIZE = 600;
const KM_A_DEGREE = 111.2;
const SMALLEST_BOX = 8;

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

// A square view that holds all of these [latitude, longitude] pairs.
function viewOf(points) {
  const [[south, north], [west, east]] = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const [latitude, longitude] = [(north + south) / 2, (east + west) / 2];
  const squeeze = Math.cos((latitude * Math.PI) / 180);
  const zoom = SIZE / (1.25 * Math.max(north - south, (east - west) * squeeze, 0.005));
  return {
    pixelsAKm: zoom / KM_A_DEGREE,
    toPixel: ([y, x]) => [SIZE / 2 + (x - longitude) * squeeze * zoom, SIZE / 2 - (y - latitude) * zoom],
    toPlace: ([x, y]) => [latitude - (y - SIZE / 2) / zoom, longitude + (x - SIZE / 2) / zoom / squeeze],
  };
}

function box([x1, y1], [x2, y2]) {
  const [width, height] = [Math.abs(x2 - x1), Math.abs(y2 - y1)];
  return shape("rect", { class: "box", x: Math.min(x1, x2), y: Math.min(y1, y2), width, height });
}

function scale(view) {
  const km = 10 ** Math.floor(Math.log10(SIZE / 3 / view.pixelsAKm));
  const length = km * view.pixelsAKm;
  return shape("g", { transform: `translate(28 ${SIZE - 16})` },
    shape("line", { class: "scale", x2: length }),
    shape("text", { x: length / 2, y: -6 }, `${km} km`));
}

export class Plot {
  // A mouse draws a box at any time. A finger scrolls the page, unless `button` was pressed first.
  constructor(svg, button, onBox) {
    this.svg = svg;
    const arm = (armed) => button.setAttribute("aria-pressed", svg.classList.toggle("armed", armed));
    svg.setAttribute("viewBox", `0 0 ${SIZE} ${SIZE}`);
    button.addEventListener("click", () => arm());
    svg.addEventListener("pointerdown", (event) => {
      const draws = event.pointerType === "mouse" || svg.classList.contains("armed");
      if (!this.view || !draws || !event.isPrimary || event.button) return;
      this.drag(event, (bounds) => {
        arm(false);
        onBox(bounds);
      });
    });
  }

  // Each pin is {side, listing, position, place}. `bounds` is the map searched, if any.
  draw(places, pins, bounds) {
    const corners = bounds ? [[bounds.north, bounds.west], [bounds.south, bounds.east]] : [];
    // The view follows the results, with enough of the city round them to tell where they are.
    const middle = [0, 1].map((axis) => places.map((place) => place[axis]).sort((a, b) => a - b));
    const core = [0.1, 0.9].map((share) => middle.map((values) => values[Math.floor(share * values.length)]));
    const view = (this.view = viewOf(bounds ? corners : [...core, ...pins.map((pin) => pin.place)]));
    const dots = places.map((place) => `M${view.toPixel(place).map((v) => v.toFixed(1))}h0`);
    this.svg.replaceChildren(shape("path", { class: "places", d: dots.join("") }), scale(view));
    if (bounds) this.svg.append(box(...corners.map(view.toPixel)));
    for (const pin of pins.toSorted((a, b) => b.position - a.position)) {
      const [x, y] = view.toPixel(pin.place);
      // A listing that both rankers chose has two pins, which would hide each other.
      const shared = pins.some((other) => other !== pin && other.listing === pin.listing);
      const shift = shared ? (pin.side === "live" ? "0.85em" : "-0.85em") : 0;
      const attributes = { class: `pin ${pin.side}`, "data-listing": pin.listing };
      this.svg.append(shape("g", { ...attributes, transform: `translate(${x} ${y})` },
        shape("circle", { cx: shift, r: "1em" }), shape("text", { x: shift, y: "0.35em" }, pin.position)));
    }
  }

  drag(start, onBox) {
    const pixel = (event) => {
      const point = new DOMPoint(event.clientX, event.clientY);
      const { x, y } = point.matrixTransform(this.svg.getScreenCTM().inverse());
      return [x, y];
    };
    const from = pixel(start);
    let outline = this.svg.appendChild(box(from, from));
    this.svg.setPointerCapture(start.pointerId);
    this.svg.onpointermove = (event) => outline.replaceWith((outline = box(from, pixel(event))));
    this.svg.onpointerup = this.svg.onpointercancel = (event) => {
      this.svg.onpointermove = this.svg.onpointerup = this.svg.onpointercancel = null;
      outline.remove();
      const to = pixel(event);
      const tiny = from.some((value, axis) => Math.abs(value - to[axis]) < SMALLEST_BOX);
      if (tiny || event.type === "pointercancel") return;
      const [[y1, x1], [y2, x2]] = [from, to].map(this.view.toPlace);
      const [north, south] = [Math.max(y1, y2), Math.min(y1, y2)];
      onBox({ north, south, east: Math.max(x1, x2), west: Math.min(x1, x2) });
    };
  }
}
