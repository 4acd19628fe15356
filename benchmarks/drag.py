"""How often a lone visitor's figure changes while a slider is dragged, in Chromium.

`python -m benchmarks.drag [SECONDS]`. The pointer sweeps the slider at the display's rate. The
figure is the lattice's costs, the page's contours, or else the one nearest to the slider.
"""

import sys

from benchmarks.harness import ROOT, report, skip

sys.path.append(str(ROOT / "tests"))
import browser

DRAGS = [
    ("kimura", "gamma", "New Kimura contours"),
    ("kimura", "alpha", "The point on them"),
    ("composite", "w2", "Three contours of Kimura's model, along a weight"),
    ("noisy", "theta-error", "New contours through noise"),
    ("noisy", "alpha", "The point on them"),
    ("random_walk?plot=curves", "k", "New curves for the walk"),
    ("lessons?lesson=chain", "alpha", "The first lesson's path and counts"),
    ("lessons?lesson=chain", "guess", "The first lesson's likelihood"),
    ("lessons?lesson=chain", "days", "The first lesson's interval"),
    ("lessons?lesson=onegin", "keep", "Three fits of Onegin"),
    ("wrong_model", "epsilon", "Least-false values, along ε"),
    ("wrong_model", "alpha", "Least-false values, along α"),
    ("wrong_model?view=winners", "alpha", "The map of the least RMSE"),
    ("composite?view=gain", "alpha", "What a design buys, along α"),
    ("composite?view=gain", "w2", "The same along a weight"),
    ("lattice", "beta", "Efficiency against the cost of a lattice's blocks"),
    ("random_walk", "range-p", "The walk's contours, along the range of an axis"),
    ("noisy", "range-alpha", "Contours through noise, along the range of an axis"),
]
SWEEP = """async ([key, seconds]) => {
  let around = document.querySelector(`.st-key-${key}`);
  const box = around.getBoundingClientRect();
  let figure = document.querySelector('[data-name=cost][data-draws]');
  figure ??= document.querySelector('[data-name=contours][data-draws]');
  while (!figure) figure = (around = around.parentElement).querySelector('[data-draws]');
  const mark = () => figure.querySelector('.live-point, .live-rule')?.style.left;
  const state = () => figure.dataset.draws + mark();
  let [before, changes, frames, start] = [state(), 0, 0, performance.now()];
  while (performance.now() < start + 1000 * seconds) {
    const swing = Math.abs(((performance.now() - start) / 500) % 2 - 1);
    const clientX = box.x + box.width * (0.1 + 0.25 * swing);
    dispatchEvent(new PointerEvent('pointermove', {clientX, pointerId: 1, pointerType: 'mouse'}));
    await new Promise(requestAnimationFrame);
    [changes, frames, before] = [changes + (state() !== before), frames + 1, state()];
  }
  return [changes, frames].map(count => 1000 * count / (performance.now() - start));
}"""


def main():
    if not browser.chromium_path():
        return skip("Figures during a drag", "no Chromium on PATH")
    seconds = float(sys.argv[1]) if sys.argv[1:] else 5
    with browser.serve() as (url, _), browser.launch() as chromium:
        for path, key, what in DRAGS:
            page = browser.open_page(chromium, f"{url}/{path}", reduced_motion="reduce")
            page.locator(f".st-key-{key}").evaluate("x => x.scrollIntoView({block: 'center'})")
            browser.hold(page, key, 0.35)
            changes, frames = page.evaluate(SWEEP, [key, seconds])
            report(what, f"{changes:.1f} a second", f"the display showed {frames:.0f} frames")
            page.context.close()


if __name__ == "__main__":
    main()
