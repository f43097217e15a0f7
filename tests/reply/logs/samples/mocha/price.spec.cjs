const assert = require("node:assert");

const price = (n) => n * 2 + 1;

describe("price", () => {
  for (let n = 0; n < 12; n++) it(`doubles ${n}`, () => assert.strictEqual(price(n), n * 2));
  for (let n = 0; n < 30; n++) it(`is positive ${n}`, () => assert.ok(price(n) > 0));
  it("lists", () => {
    console.log("probe", price(1));
    assert.deepStrictEqual({ a: 1, b: price(1) }, { a: 1, b: 2 });
  });
});
