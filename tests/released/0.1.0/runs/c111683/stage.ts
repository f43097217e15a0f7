console.log("pricing");
await tools.edit({ path: "prices.txt", edits: [{ oldText: "fig 3", newText: texts.line }] });
const count = await sh("wc -l < prices.txt");
state.basket = ["fig", "pêche"];
state.draft = true;
return { count, total: 9 };