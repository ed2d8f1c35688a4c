// The list of classes.

import { $, element, fill, icon } from "./dom.js";
import { on, set, store } from "./store.js";
import { step } from "./work.js";

const rows = new Map(); // kept, so that a change elsewhere does not interrupt typing
const find = (key) => store.work.classes.find((each) => each.key === key);

export function choose(key) {
  set({ key, ...(["brush", "polygon"].includes(store.tool) ? {} : { tool: "brush" }) });
}

function makeRow(key) {
  const change = (fields) => step("change-class", { ...find(key), ...fields });
  const button = (label, onclick, shape) => element("button", { ariaLabel: label, title: label, onclick }, icon(shape));
  const colour = element("input", {
    type: "color",
    ariaLabel: "Colour",
    onchange: () => change({ colour: colour.value }),
  });
  const name = element("button", { className: "name", onclick: () => choose(key), ondblclick: rename });
  const field = element("input", { hidden: true, maxLength: 80, ariaLabel: "Name" });

  function rename() {
    name.hidden = true;
    Object.assign(field, { hidden: false, value: find(key).name }).select();
    field.focus();
  }
  field.onkeydown = (event) => {
    if (event.key === "Escape") field.value = find(key).name;
    if (event.key === "Escape" || event.key === "Enter") field.blur();
  };
  field.onblur = () => {
    [field.hidden, name.hidden] = [true, false];
    if (field.value.trim() && field.value !== find(key).name) change({ name: field.value });
  };
  const remove = button("Remove, with its labels", () => step("remove-class", { key }), "cross");
  return { colour, name, item: element("li", {}, colour, name, field, button("Rename", rename, "pencil"), remove) };
}

function show() {
  const { classes } = store.work;
  const items = classes.map((each, k) => {
    if (!rows.has(each.key)) rows.set(each.key, makeRow(each.key));
    const { colour, name, item } = rows.get(each.key);
    colour.value = each.colour;
    name.ariaPressed = each.key === store.key;
    name.title = `${each.name}${k < 9 ? ` (${k + 1})` : ""}. Labels: ${each.shapes}`;
    fill(name, element("span", {}, each.name), element("small", {}, String(each.shapes)));
    return item;
  });
  const shown = [...$("#classes").children];
  if (items.length !== shown.length || items.some((item, k) => item !== shown[k])) fill($("#classes"), items);
  Object.assign($("#missing"), { hidden: !store.work.missing, textContent: store.work.missing });
  $("#clusters").hidden = classes.some((each) => each.shapes);
  $("#new-class").placeholder = classes.length
    ? "Another class"
    : `Such as ${store.work.pictures ? "tumour" : "water"}`;
}

$("#add-class").onsubmit = async (event) => {
  event.preventDefault();
  const name = $("#new-class").value;
  $("#new-class").value = "";
  if (await step("add-class", { name })) choose(store.work.classes.at(-1).key);
  else $("#new-class").value ||= name;
};

$("#clusters").onsubmit = async (event) => {
  event.preventDefault();
  const button = $("#clusters button");
  button.disabled = true;
  set({ clustering: true });
  await step("clusters", { image: store.image.number, count: $("#cluster-count").valueAsNumber });
  set({ clustering: false });
  button.disabled = false;
};

on("work key", show);
