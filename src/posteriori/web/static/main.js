// The studio's page. Each module wires its own part when it is loaded.

import "./coach.js";
import "./keys.js";
import "./pixel.js";
import "./rule.js";
import "./stage.js";
import { complain, get } from "./api.js";
import { $ } from "./dom.js";
import { follow } from "./jobs.js";
import { openImage } from "./work.js";

try {
  const { images, classes } = await get("state");
  const number = Number.parseInt(location.hash.slice(1), 10) - 1;
  await openImage(images[number] ? number : 0);
  if (!classes.length) $("#new-class").focus({ preventScroll: true });
  follow();
} catch (error) {
  complain(error);
}
