static int price(int n) { int unused; return n * 2; }
