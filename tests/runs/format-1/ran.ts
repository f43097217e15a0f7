console.log("counting");
const words = await sh(texts.command);
return { words: words.text.split(" ").length };
