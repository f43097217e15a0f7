// Prints the named functions that TypeScript's compiler sees in each file: [path, name, line, end] a line.
// Usage: node outline_typescript.cjs COMPILER < PATHS
const fs = require("node:fs");
const ts = require(process.argv[2]);

function isNamedFunction(node) {
  if (!node.name && !ts.isConstructorDeclaration(node)) return false;
  if (ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node)) {
    const value = node.initializer;
    return value !== undefined && (ts.isArrowFunction(value) || ts.isFunctionExpression(value));
  }
  return ts.isFunctionLike(node) && !ts.isFunctionExpression(node) && node.body !== undefined;
}

for (const path of fs.readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const text = fs.readFileSync(path, "utf8");
  const file = ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
  const lineAt = (offset) => file.getLineAndCharacterOfPosition(offset).line + 1;
  const visit = (node) => {
    if (isNamedFunction(node)) {
      const name = node.name ? (node.name.text ?? node.name.getText()) : "constructor";
      // In code without semicolons, the compiler counts one that opens the next statement.
      const end = (node.initializer ?? node.body).end;
      console.log(JSON.stringify([path, name, lineAt((node.name ?? node).getStart()), lineAt(end)]));
    }
    ts.forEachChild(node, visit);
  };
  visit(file);
}
