const price = (n) => n * 2 + 1;

describe("price", () => {
  for (let n = 0; n < 12; n++) it(`doubles ${n}`, () => expect(price(n)).toBe(n * 2));
  for (let n = 0; n < 30; n++) it(`is positive ${n}`, () => expect(price(n)).toBeGreaterThan(0));
  it("lists", () => {
    console.log("probe", price(1));
    expect({ a: 1, b: price(1) }).toEqual({ a: 1, b: 2 });
  });
});
