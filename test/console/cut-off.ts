// Finds what a reader cannot see of a page.
import type { Page } from 'playwright-core';

/** Each text that leaves the window, a box that hides what overflows it, or its node in a graph. A graph itself may scroll. */
export const cutOff = (page: Page): Promise<string[]> =>
  page.evaluate(() => {
    const root = document.documentElement;
    const found = root.scrollWidth > root.clientWidth ? [`the page is ${root.scrollWidth} pixels wide`] : [];
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const { parentElement, textContent } = texts.currentNode;
      const range = document.createRange();
      range.selectNodeContents(texts.currentNode);
      const text = range.getBoundingClientRect();
      if (text.width === 0 || textContent.trim() === '' || !parentElement.checkVisibility()) continue;
      const node = parentElement.closest('.node');
      const boxes: Element[] = [node ? node.querySelector('rect') : document.body];
      for (let box = parentElement; box && !node; box = box.parentElement) {
        if (getComputedStyle(box).overflowX !== 'visible') boxes.push(box);
      }
      const isCut = boxes
        .map((box) => box.getBoundingClientRect())
        .some((box) => text.left < box.left - 1 || text.right > box.right + 1 || text.bottom > box.bottom + 2);
      if (isCut) found.push(textContent);
    }
    return found;
  });
