__texts({"note": "# Notes\n"});
await src.replaceAll("total", "basket_total"); await tools.write({path: "notes.md", content: texts.note}); state.basket = ["fig", "pêche"]; return "renamed"