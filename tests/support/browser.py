"""A real browser, and what it takes for a page to be readable in it."""

import pytest

from tests.support.servers import program

PHONE = {"width": 390, "height": 844}

# Each visible text that is under 9 pixels as drawn, or below WCAG's contrast of 4.5.
_HARD_TO_READ = """() => {
  const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const rgb = (colour) => {
    canvas.reset();
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data];
  };
  const light = (colour) => rgb(colour).slice(0, 3)
    .map((part) => (part > 10 ? ((part / 255 + 0.055) / 1.055) ** 2.4 : part / 3294))
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (node) => {
    const pin = node.previousSibling;
    if (pin?.tagName === "circle") return getComputedStyle(pin).fill;
    const colour = getComputedStyle(node).backgroundColor;
    return rgb(colour)[3] === 0 ? behind(node.parentElement) : colour;
  };
  return [...document.body.querySelectorAll("*")].filter((node) => {
    const hasText = [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
    if (!hasText || !node.checkVisibility()) return false;
    const style = getComputedStyle(node), scale = node.getScreenCTM?.();
    const size = parseFloat(style.fontSize) * (scale ? Math.hypot(scale.a, scale.b) : 1);
    const ratio = light(scale ? style.fill : style.color) / light(behind(node));
    return size < 9 || Math.max(ratio, 1 / ratio) < 4.5;
  }).map((node) => node.textContent.slice(0, 40));
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def assert_readable_on_a_phone(page):
    page.set_viewport_size(PHONE)
    papers = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.evaluate(_HARD_TO_READ) == [], scheme
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2
