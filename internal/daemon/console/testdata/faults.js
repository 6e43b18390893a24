// Lists what is wrong with how the page looks, or reads to a screen reader.
(() => {
  const faults = [];
  const fault = (what, element) => faults.push(`${what}: ${element.outerHTML.slice(0, 120)}`);
  const visible = [...document.body.querySelectorAll("*")].filter((e) => e.checkVisibility() && !e.closest("svg, .unseen, .skip"));

  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  if (document.querySelectorAll("h1").length !== 1) faults.push("the page needs one h1");

  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((n) => (n / 255 <= 0.04045 ? n / 255 / 12.92 : ((n / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const background = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(e.parentElement) : colour;
  };

  for (const e of visible) {
    if (e.matches("input, select") && !e.labels?.length && !e.ariaLabel) fault("no label", e);
    if (e.matches("a, button") && !e.textContent.trim()) fault("no name", e);
    // What has the colour of a verdict must say so in words, or by a shape.
    if (e.matches(".allowed, .adjusted, .denied") && !e.textContent.trim() && !e.querySelector("use")) fault("colour alone", e);

    if (![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
    if (e.getBoundingClientRect().right > (e.closest(".card")?.getBoundingClientRect().right ?? width) + 1) fault("cut off", e);
    const [dark, light] = [getComputedStyle(e).color, background(e)].map(luminance).sort((a, b) => a - b);
    if ((light + 0.05) / (dark + 0.05) < 4.5) fault("contrast below WCAG's 4.5", e);
  }
  return faults.slice(0, 5);
})();
