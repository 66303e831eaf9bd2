// After Back, a browser shows the boxes as they were last edited. They must show what the page lists.
"use strict";

addEventListener("pageshow", () => {
  for (const form of document.forms) form.reset();
});
